// Keeps the adapter's check of who is logged in from refreshing the login.
//
// The adapter runs `claude auth status` at each prompt, and ends it after 5 s. That command
// refreshes a token that is due. On a busy machine it is ended after the server has used the token
// up and before it has saved the new one, and the user is logged out. Without the proxy it has no
// network, so it reports the login as it is, and the refresh is left to the session's own process.

const childProcess = require("node:child_process");
const { promisify } = require("node:util");

function offlineIfCheck(run) {
  return (...all) => {
    const [program, args, options, ...rest] = all;
    if (!Array.isArray(args) || args.slice(-3).join(" ") !== "auth status --json" || !options?.env) {
      return run(...all);
    }
    const variables = Object.entries(options.env);
    const env = Object.fromEntries(variables.filter(([name]) => !/^(https?|all)_proxy$/i.test(name)));
    return run(program, args, { ...options, env }, ...rest);
  };
}

// A launcher such as npx loads this script too, and has to pass it on.
if (process.argv[1]?.includes("claude-agent-acp")) {
  const execFile = childProcess.execFile;
  childProcess.execFile = offlineIfCheck(execFile);
  childProcess.execFile[promisify.custom] = offlineIfCheck(promisify(execFile));
  require("node:module").syncBuiltinESMExports();

  // Claude Code's commands need not load this script.
  const options = process.env.NODE_OPTIONS ?? "";
  process.env.NODE_OPTIONS = options.replace(/ ?--require "[^"]*countersign-claude\.cjs"/, "");
}
