//! Python to fill in, for the imports of a component that WASI doesn't provide.

use ungoto_component::{Component, Entries, Entry, Function, Plan};
use ungoto_ir::Result;
use ungoto_python::string_literal;

use super::exports::members;
use super::is_built_in;
use super::naming::{Role, entry_names};
use super::signatures::param_names;

pub fn import_skeleton(component: &Component) -> Result<String> {
    let plan = component.flatten()?;
    let (text, names) = definitions(&plan, &plan.imports, "");
    let entries: Vec<String> = names.iter().map(|name| format!("{}: {name}", string_literal(name))).collect();
    Ok(format!("{text}\nimports = {{{}}}\n", entries.join(", ")))
}

/// A function has its type in WIT as its docstring. `head` is what stands before its parameters.
fn stub(plan: &Plan, head: &str, function: &Function, indent: &str) -> String {
    let (params, wit) =
        (param_names(&function.signature).join(", "), plan.wit_signature(&function.signature));
    format!(
        "{indent}{head}{params}):\n{indent}    {}\n{indent}    raise NotImplementedError\n\n",
        string_literal(&wit)
    )
}

/// The text, and the names that it defines.
fn definitions(plan: &Plan, entries: &Entries, indent: &str) -> (String, Vec<String>) {
    let inner = format!("{indent}    ");
    let class = |name: &str, body: &str| {
        format!(
            "{indent}class {name}:\n{}",
            if body.is_empty() { format!("{inner}pass\n\n") } else { body.into() }
        )
    };
    let (mut text, mut names) = (String::new(), Vec::new());
    for ((wit_name, entry), name) in entries.iter().zip(entry_names(entries)) {
        text += &match entry {
            Entry::Interface(members) if !is_built_in(wit_name) => {
                class(&name, &definitions(plan, members, &inner).0)
            }
            Entry::Function(function) if Role::of(wit_name) == Role::Plain => {
                let decorator =
                    if indent.is_empty() { String::new() } else { format!("@staticmethod\n{indent}") };
                stub(plan, &format!("{decorator}def {name}("), function, indent)
            }
            Entry::Resource(_) => {
                let member = |(name, role, function): (String, Role<'_>, &Function)| match role {
                    Role::Method(..) => stub(plan, &format!("def {name}("), function, &inner),
                    Role::Static(..) => {
                        stub(plan, &format!("@staticmethod\n{inner}def {name}("), function, &inner)
                    }
                    _ => stub(plan, "def __init__(_self, ", function, &inner),
                };
                class(&name, &members(entries, wit_name).into_iter().map(member).collect::<String>())
            }
            _ => continue,
        };
        names.push(name);
    }
    (text, names)
}
