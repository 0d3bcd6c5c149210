// Prints what a WebAssembly module's `run` gives for each argument.
const [path, ...args] = process.argv.slice(2);
const { run } = new WebAssembly.Instance(new WebAssembly.Module(require("fs").readFileSync(path))).exports;
console.log(args.map((text) => run(Number(text))).join(" "));
