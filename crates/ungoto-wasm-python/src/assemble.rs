//! Puts a module together: the runtime that it needs, its functions, and the scripts that make an instance.

use ungoto_ir::Result;
use ungoto_python::Needs;

use crate::cffi::Library;
use crate::embed::{self, Embedded};
use crate::host::emscripten;
use crate::options::Loading;
use crate::runtime::{FOR_FUNCTIONS, PUBLIC_NAMES, RUNTIME};
use crate::script::Script;
use crate::select::Surroundings;
use crate::write::Written;
use crate::{host, link};

/// A module's text without the runtime, and what it needs of that.
pub(crate) struct Parts {
    pub text: String,
    pub needs: Needs,
    pub is_lazy: bool,
}

impl Parts {
    pub fn with_runtime(mut self) -> String {
        let runtime = RUNTIME.bundle(self.needs.iter().chain(PUBLIC_NAMES));
        let version = env!("CARGO_PKG_VERSION");
        let head = format!(
            "\"\"\"A WebAssembly module, compiled by ungoto {version}. Call `instantiate`.\"\"\"\n\n{runtime}\n\n"
        );
        self.text.insert_str(0, &head);
        self.text
    }
}

/// `functions` are those that are kept, each with its index.
pub(crate) fn assemble(
    surroundings: &Surroundings<'_>,
    loading: Loading,
    functions: impl Iterator<Item = (u32, Written)>,
) -> Result<Parts> {
    let defined = surroundings.module.defined_functions();
    let mut needs = Needs::default();
    let mut sources = vec![None; defined.len()];
    for (index, function) in functions {
        needs.merge(function.needs);
        sources[(index - defined.start) as usize] = Some(function.text);
    }
    let is_kept = |function: u32| sources[(function - defined.start) as usize].is_some();
    let link = link::link_script(surroundings, loading, &needs, &is_kept)?;
    module_text(surroundings, loading, &sources, &link, needs)
}

/// A lazy module without its functions, with all that they might need.
pub(crate) fn skeleton(surroundings: &Surroundings<'_>) -> Result<String> {
    let mut needs = Needs::default();
    for name in FOR_FUNCTIONS.names() {
        needs.add(name);
    }
    for (cells, _) in link::CELLS {
        needs.add(cells[0]);
    }
    let link = link::link_script(surroundings, Loading::Lazy, &needs, &|_| true)?;
    Ok(module_text(surroundings, Loading::Lazy, &[], &link, needs)?.with_runtime())
}

fn module_text(
    surroundings: &Surroundings<'_>,
    loading: Loading,
    sources: &[Option<String>],
    link: &Script,
    mut needs: Needs,
) -> Result<Parts> {
    let guest = surroundings.guest();
    let imports = link::import_script(&guest, &surroundings.names);
    let has_main = host::entry_point(guest.set, "_start").is_some() || emscripten::main(&guest).is_some();
    let is_command = has_main && !guest.is_in_component;
    if is_command {
        needs.add("_main");
    }

    if surroundings.cffi.is_some() {
        needs.add(Library::MAKER);
    }

    let embedded = surroundings.options.embed_wasm.then(|| embed::embed(surroundings)).transpose()?;

    let scripts = [&imports, link].into_iter().chain(embedded.as_ref().map(|embedded| &embedded.script));
    for script in scripts {
        needs.merge(script.needs.clone());
    }
    let mut out = String::with_capacity(
        sources.iter().flatten().map(|source| source.len() + 16).sum::<usize>()
            + imports.size()
            + link.size(),
    );

    let nested = match loading {
        Loading::Eager => sources,
        Loading::Lazy => {
            out.push_str("_SOURCES = (\n");
            for source in sources {
                match source {
                    Some(source) => out.extend(["r'''", source, "''',\n"]),
                    None => out.push_str("None,\n"),
                }
            }
            out.push_str(")\n\n\n");
            &[]
        }
    };
    imports.write("_import", [], &mut out);
    out.push_str("\n\n");
    link.write("_link", nested.iter().flatten().map(String::as_str), &mut out);
    if let Some(Embedded { constants, script }) = &embedded {
        out.extend(["\n\n", constants, "\n\n"]);
        script.write("_link_native", [], &mut out);
    }
    if let Some(statement) = &surroundings.cffi {
        out.extend(["\n\n", statement]);
    }
    if is_command {
        out.push_str("\n\nif __name__ == \"__main__\":\n    _main()\n");
    }
    Ok(Parts { text: out, needs, is_lazy: loading == Loading::Lazy })
}
