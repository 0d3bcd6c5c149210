// The other half of spec_node.py: one JSON request a line, and one answer.
const handles = [];
const mapValues = (object, map) => Object.fromEntries(Object.entries(object).map(([key, value]) => [key, map(value)]));

const requests = {
  instantiate(path, imports) {
    const module = new WebAssembly.Module(require("fs").readFileSync(path));
    const given = mapValues(imports, (names) => mapValues(names, (handle) => handles[handle]));
    return mapValues(new WebAssembly.Instance(module, given).exports, (value) => handles.push(value) - 1);
  },
  call(handle, args) {
    const callee = handles[handle];
    const { parameters, results } = callee.type ? callee.type() : WebAssembly.Function.type(callee);
    const result = callee(...args.map((text, index) => (parameters[index] === "i64" ? BigInt : Number)(text)));
    return results.map((kind, index) => [kind, String(results.length > 1 ? result[index] : result)]);
  },
};

function answer([name, ...args]) {
  try {
    return ["done", requests[name](...args)];
  } catch (error) {
    if (error instanceof WebAssembly.Exception) return ["throw", ""];
    if (error instanceof WebAssembly.LinkError || error instanceof WebAssembly.CompileError) return ["link", error.message];
    if (error instanceof WebAssembly.RuntimeError) return ["trap", error.message.replace(/^divide/, "integer divide")];
    throw error;
  }
}

require("readline")
  .createInterface({ input: process.stdin })
  .on("line", (line) => console.log(JSON.stringify(answer(JSON.parse(line)))));
