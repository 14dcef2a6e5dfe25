function FindProxyForURL(url, host) {
  var domain = host.toLowerCase().replace(/\.$/, "");
  if (domain.includes(":") && !domain.startsWith("[")) {
    domain = "[" + domain + "]";
  }

  // The loopback is the sandbox's own, which the proxy cannot see.
  if (/^((.*\.)?localhost|127(\.\d+){3}|\[::1\])$/.test(domain)) {
    return "DIRECT";
  }

  var isAllowed = patterns.some(function (pattern) {
    return pattern.startsWith("*") ? domain.endsWith(pattern.slice(1)) : domain === pattern;
  });
  return isAllowed ? proxy : "DIRECT";
}
