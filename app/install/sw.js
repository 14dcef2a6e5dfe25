// The service worker: opens the app with no network, and shows notifications. It is JavaScript because a worker must
// add its listeners before any wasm could load. The server fills in the two values below.

/** @type {string} */
const VERSION = "$VERSION";
/** @type {string[]} */
const FILES = "$FILES".split(" ");
const INDEX = "/index.html";

const worker = /** @type {ServiceWorkerGlobalScope} */ (/** @type {unknown} */ (self));

// A page that is open has all its files already, so a new version need not wait for it.
worker.addEventListener("install", (event) => {
  event.waitUntil(caches.open(VERSION).then((cache) => cache.addAll(FILES)).then(() => worker.skipWaiting()));
});

worker.addEventListener("activate", (event) => {
  event.waitUntil(dropOtherVersions().then(() => worker.clients.claim()));
});

worker.addEventListener("fetch", (event) => {
  const { origin, pathname } = new URL(event.request.url);
  const path = ["/", "/signed-in"].includes(pathname) ? INDEX : pathname;
  if (origin === location.origin && FILES.includes(path)) {
    event.respondWith(caches.match(path, { cacheName: VERSION, ignoreVary: true }).then((kept) => kept ?? fetch(event.request)));
  }
});

worker.addEventListener("push", (event) => {
  /** @type {{title: string, body: string, path: string}} */
  const { title, body, path } = event.data?.json() ?? { title: "Countersign", body: "", path: "/" };
  // A session has one notification at a time, and each new one sounds.
  const options = { body, tag: path, renotify: true, icon: "/icon-192.png" };
  event.waitUntil(worker.registration.showNotification(title, options).then(countOnIcon));
});

worker.addEventListener("notificationclick", (event) => {
  event.notification.close();
  const { hash } = new URL(event.notification.tag, location.origin);
  event.waitUntil(show(`/${hash}`));
});

/** @returns {Promise<void>} */
async function dropOtherVersions() {
  const others = (await caches.keys()).filter((name) => name !== VERSION);
  await Promise.all(others.map((name) => caches.delete(name)));
}

/** The app sets the true count when it is next open. @returns {Promise<void>} */
async function countOnIcon() {
  await navigator.setAppBadge?.((await worker.registration.getNotifications()).length);
}

/** @param {string} path @returns {Promise<void>} */
async function show(path) {
  const [page] = await worker.clients.matchAll({ type: "window" });
  await (page ? Promise.all([page.navigate(path), page.focus()]) : worker.clients.openWindow(path));
}
