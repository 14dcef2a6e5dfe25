// Tells Codex that it already runs in a sandbox. Its own cannot start inside ours.
//
// Codex has a policy for this, but its adapter offers only modes that need Codex's sandbox, and one
// that never asks. So this changes the requests that the adapter sends to Codex's app server: they
// name the external sandbox, and have Codex ask about every command and every patch. If a newer
// adapter slips past this, Codex's commands fail to start, and none runs without asking.

const childProcess = require("node:child_process");

const THREAD_METHODS = ["thread/start", "thread/resume", "thread/fork"];

function adjust(line) {
  let request;
  try {
    request = JSON.parse(line);
  } catch {
    return line;
  }

  const params = request?.params;
  if (!params) {
    return line;
  } else if (request.method === "turn/start") {
    params.sandboxPolicy = { type: "externalSandbox", networkAccess: "enabled" };
  } else if (THREAD_METHODS.includes(request.method)) {
    params.sandbox = "danger-full-access";
  } else {
    return line;
  }
  delete params.permissions;
  params.approvalPolicy = "untrusted";
  params.approvalsReviewer = "user";
  return JSON.stringify(request) + "\n";
}

// Codex's commands must not load this script.
function withoutThisScript(variables) {
  const options = (variables.NODE_OPTIONS ?? "").replace(/ ?--require "[^"]*countersign-codex\.cjs"/, "");
  return { ...variables, NODE_OPTIONS: options || undefined };
}

const spawn = childProcess.spawn;
childProcess.spawn = function (program, args, options) {
  if (!Array.isArray(args) || !args.includes("app-server")) {
    return spawn.apply(this, arguments);
  }

  const env = withoutThisScript(options?.env ?? process.env);
  const child = spawn.call(this, program, args, { ...options, env });
  if (child.stdin) {
    const write = child.stdin.write.bind(child.stdin);
    child.stdin.write = (line, ...rest) => write(adjust(line), ...rest);
  }
  return child;
};
require("node:module").syncBuiltinESMExports();
