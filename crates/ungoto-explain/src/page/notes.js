// Says in words what happened to a function as a whole.

function linkTo(number) {
  const entry = entries.get(number);
  return entry ? button(() => openFunction(entry), labelOf(entry)) : `function ${number}`;
}

function fateNote({ step, heir }) {
  if (step === "absorb") return ["Not in the output: it was absorbed by its only caller, ", linkTo(heir), "."];
  if (heir !== null) return ["Not in the output: it was merged into ", linkTo(heir), ", which has the same code."];
  return [`Not in the output: ${step} removed it, since it is never called, or since each call was inlined or removed.`];
}

function notesOn(entry) {
  const notes = entry.fate ? [fateNote(entry.fate)] : [];
  const absorbed = index.functions.filter((other) => other.fate?.step === "absorb" && other.fate.heir === entry.index);
  if (absorbed.length) notes.push(["It has absorbed", ...absorbed.flatMap((other) => [" ", linkTo(other.index)])]);
  if (!entry.before && entry.savings) notes.push([`It is not in the input: ${entry.savings[0].step} made it.`]);
  if (entry.later && !entry.fate) notes.push([`Output shows it before ${[...new Set(entry.later)].join(" and ")} changed it.`]);
  return notes.map((parts) => fill(element("p"), parts));
}
