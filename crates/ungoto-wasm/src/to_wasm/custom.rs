//! Which custom sections survive.

use ungoto_ir::{Error, Location, Result};
use wasm_encoder::{CustomSection, Encode, Section};

use super::{WasmOptions, features};
use crate::Module;
use crate::debug::{self, hints};
use crate::ir::Wasm;

pub(super) const TARGET_FEATURES: &str = "target_features";

/// What the section is, if it describes the code as it came, and so would be wrong for other code.
pub(super) fn outdated(name: &str) -> Option<&'static str> {
    match name {
        _ if name.starts_with(".debug_") => Some("DWARF debugging information"),
        "external_debug_info" => Some("the link to external DWARF"),
        debug::SOURCE_MAP_URL => Some("the link to the source map"),
        "build_id" => Some("the build ID"),
        _ if name.starts_with("metadata.code.") || name.starts_with("binaryen.") => {
            Some("annotations of the code")
        }
        _ => None,
    }
}

/// Whether the options leave the section to be copied, and neither strip it nor write it anew.
pub(super) fn is_copied(name: &str, options: &WasmOptions) -> bool {
    !(options.strips(name) || name == debug::SOURCE_MAP_URL && options.source_map_url.is_some())
}

/// Adds the sections that the options ask for to the end of the module `bytes`.
pub(super) fn append_requested(input: &Module, options: &WasmOptions, bytes: &mut Vec<u8>) {
    if options.lists_features && input.custom_section(TARGET_FEATURES).is_none() {
        CustomSection { name: TARGET_FEATURES.into(), data: features::list(bytes).into() }.append_to(bytes);
    }
    if let Some(url) = &options.source_map_url {
        let mut data = Vec::new();
        url.as_str().encode(&mut data);
        CustomSection { name: debug::SOURCE_MAP_URL.into(), data: data.into() }.append_to(bytes);
    }
}

pub(crate) fn refuse_relocatable(set: &Wasm) -> Result<()> {
    let Some((_, range)) =
        set.custom_sections.iter().find(|(name, _)| name == "linking" || name.starts_with("reloc."))
    else {
        return Ok(());
    };
    let error = Error::unsupported(
        "the input is a relocatable object: its relocations would not survive any change to its code",
    );
    Err(error
        .at(Location::Offset(range.start as u64))
        .with_help("link it first, without --emit-relocs, and optimize the result"))
}

/// The custom sections that are copied beside new code, and why others are not.
#[derive(Default)]
pub(super) struct Copied<'a> {
    pub leading: Vec<CustomSection<'a>>,
    pub trailing: Vec<CustomSection<'a>>,
    pub warnings: Vec<String>,
}

impl<'a> Copied<'a> {
    pub fn of(module: &'a Module, options: &WasmOptions) -> Self {
        let is_written_anew = |name: &str| match name {
            "name" => true,
            hints::SECTION => !module.has_ir(),
            _ => name.starts_with(".debug_") && debug::carries_dwarf(module, options),
        };

        let mut copied = Copied::default();
        for (name, range) in &module.set.custom_sections {
            if is_written_anew(name) || !is_copied(name, options) {
                continue;
            }
            let data = &module.bytes[range.clone()];
            let data =
                if name == TARGET_FEATURES { options.features.narrow(data).into() } else { data.into() };
            let section = CustomSection { name: name.into(), data };
            match outdated(name) {
                Some(what) => copied.warn(name, what, options),
                None if name.starts_with("dylink") => copied.leading.push(section),
                None => copied.trailing.push(section),
            }
        }
        copied
    }

    fn warn(&mut self, name: &str, what: &str, options: &WasmOptions) {
        let remedy = match name {
            debug::SOURCE_MAP_URL => "; `--input-source-map` and `--output-source-map` carry the map through",
            _ if name.starts_with(".debug_") && !options.keep_names => "; `-g` carries it through",
            _ => "",
        };
        let warning = format!("dropped {what}, which would no longer match the code{remedy}");
        if !self.warnings.contains(&warning) {
            self.warnings.push(warning);
        }
    }
}
