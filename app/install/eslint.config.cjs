const { configs } = require("@eslint/js");
const globals = require("globals");

module.exports = [configs.recommended, { files: ["sw.js"], languageOptions: { globals: globals.serviceworker } }];
