//! A .NET assembly as input.

use ungoto_cil::{Module, Packaging, PdbFile};
use ungoto_ir::Result;
use ungoto_ir::stored::Document;
use ungoto_opt::Pipeline;

use crate::{Options, Target};

/// Also gives what became of `pdb`.
pub(crate) fn compile(
    input: &[u8],
    is_ir: bool,
    pdb: Option<PdbFile<'_>>,
    options: &Options,
    pipeline: &Pipeline,
) -> Result<(Vec<u8>, Option<Vec<u8>>)> {
    let document = is_ir.then(|| Document::read(input)).transpose()?;
    let module = document.as_ref().map_or_else(|| Ok(Module::new(input)), Module::read)?;
    let module = module.with_references(&options.references)?;
    match options.target {
        Target::Assembly => {
            let symbols = mono_symbols(options);
            let packaging = Packaging { pdb, key: options.key.as_ref() };
            let output = module
                .to_assembly(pipeline, packaging, &|done, total| options.report_progress(done, total))?;
            options.on_warning.iter().for_each(|report| output.warnings.iter().for_each(|it| report(it)));
            if let Some(name) = symbols
                && !is_ir
                && output.bytes != input
            {
                let warning = format!("`{name}` was detached, because it describes the old code");
                options.on_warning.iter().for_each(|report| report(&warning));
            }
            options.on_stats.iter().for_each(|report| report(&output.stats.to_string()));
            Ok((output.bytes, output.pdb))
        }
        Target::TextIr | Target::BinaryIr => {
            Ok((module.to_ir(pipeline, options.target == Target::BinaryIr, options.keep_names)?, None))
        }
        Target::Python | Target::Wasm | Target::Wat => {
            Err(super::not_offered("a .NET assembly", options.target))
        }
    }
}

/// Mono's debug information is a file beside the assembly, which the assembly does not name.
fn mono_symbols(options: &Options) -> Option<String> {
    let path = options.file_name.as_ref()?.with_added_extension("mdb");
    if !path.is_file() {
        return None;
    }
    Some(path.file_name()?.to_string_lossy().into_owned())
}
