//! Puts a module together: the runtime that it needs, its functions, and the scripts that make an instance.

use ungoto_ir::Result;
use ungoto_python::Needs;

use crate::options::Loading;
use crate::runtime::{PUBLIC_NAMES, RUNTIME};
use crate::select::Surroundings;
use crate::write::Written;
use crate::{host, link};

/// `functions` are those that the module defines, in order.
pub(crate) fn assemble(
    surroundings: &Surroundings<'_>,
    loading: Loading,
    functions: Vec<Written>,
) -> Result<String> {
    let mut needs = Needs::default();
    let mut sources = Vec::new();
    for function in functions {
        needs.merge(function.needs);
        sources.push(function.text);
    }
    assemble_sources(surroundings, loading, &sources, needs)
}

/// A lazy module without its functions, with all that they might need.
pub(crate) fn skeleton(surroundings: &Surroundings<'_>) -> Result<String> {
    let mut needs = Needs::default();
    // WASI comes with the imports.
    for name in RUNTIME.names().filter(|name| !name.starts_with("_wasi_") && *name != "_main") {
        needs.add(name);
    }
    for (cells, _) in link::CELLS {
        needs.add(cells[0]);
    }
    assemble_sources(surroundings, Loading::Lazy, &[], needs)
}

fn assemble_sources(
    surroundings: &Surroundings<'_>,
    loading: Loading,
    sources: &[String],
    mut needs: Needs,
) -> Result<String> {
    let set = &surroundings.module.set;
    let imports = link::import_script(set, &surroundings.names);
    let link = link::link_script(surroundings, loading, &needs)?;
    let is_command = host::entry_point(set, "_start").is_some();
    if is_command {
        needs.add("_main");
    }

    let roots = needs.iter().chain(imports.needs.iter()).chain(link.needs.iter());
    let runtime = RUNTIME.bundle(roots.chain(PUBLIC_NAMES));
    let version = env!("CARGO_PKG_VERSION");
    let mut out = format!(
        "\"\"\"A WebAssembly module, compiled by ungoto {version}. Call `instantiate`.\"\"\"\n\n{runtime}\n\n"
    );
    out.reserve(sources.iter().map(|source| source.len() + 16).sum::<usize>() + imports.size() + link.size());

    let nested = match loading {
        Loading::Eager => sources,
        Loading::Lazy => {
            out.push_str("_SOURCES = (\n");
            for source in sources {
                out.extend(["r'''", source, "''',\n"]);
            }
            out.push_str(")\n\n\n");
            &[]
        }
    };
    imports.write("_import", [], &mut out);
    out.push_str("\n\n");
    link.write("_link", nested.iter().map(String::as_str), &mut out);
    if is_command {
        out.push_str("\n\nif __name__ == \"__main__\":\n    _main()\n");
    }
    Ok(out)
}
