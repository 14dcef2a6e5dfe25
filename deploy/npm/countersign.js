#!/usr/bin/env node
// Starts the binary that this package carries for this machine, and ends as that does.
"use strict";

const { spawn } = require("node:child_process");
const { existsSync, readdirSync } = require("node:fs");
const { join } = require("node:path");

const BINARIES = join(__dirname, "binaries");
const BUILD_ADVICE = "On Linux and macOS, you can build it from its source with `cargo install`.";

/** @type {NodeJS.Signals[]} */
const FORWARDED_SIGNALS = ["SIGHUP", "SIGINT", "SIGTERM"];

/**
 * @param {string} message
 * @returns {never}
 */
function fail(message) {
  console.error(`countersign: ${message}`);
  process.exit(1);
}

const platform = `${process.platform}-${process.arch}`;
const binary = join(BINARIES, platform, "countersign");
if (!existsSync(binary)) {
  const carried = readdirSync(BINARIES).join(", ");
  fail(`This package has no binary for ${platform}, only for ${carried}. ${BUILD_ADVICE}`);
}

// These come first, so that no signal can end this process and leave the binary running.
for (const signal of FORWARDED_SIGNALS) {
  process.on(signal, () => child.kill(signal));
}
const child = spawn(binary, process.argv.slice(2), { stdio: "inherit" });

child.on("error", (/** @type {NodeJS.ErrnoException} */ error) => {
  // The binary is there, so what is missing is its loader.
  if (error.code === "ENOENT") {
    fail(`The binary needs glibc, which this system does not have. ${BUILD_ADVICE}`);
  }
  fail(`${binary} cannot be started: ${error.message}`);
});

child.on("exit", (code, signal) => {
  if (signal) {
    process.removeAllListeners(signal);
    process.kill(process.pid, signal);
  }
  process.exitCode = code ?? 1;
});
