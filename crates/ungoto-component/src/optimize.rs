//! Optimizes each core module of a component. All else is copied, so the interface stays as it is.

use ungoto_ir::{Error, ErrorKind, Result, SharedSort};
use ungoto_opt::{Pipeline, Progress};
use ungoto_wasm::{WasmOptions, WasmOutput};
use wasm_encoder::{ComponentSection, ComponentSectionId, RawSection};
use wasmparser::{Parser, Payload};

use crate::Component;
use crate::decode::VALID;

impl Component {
    pub fn to_wasm(
        &self,
        pipeline: &Pipeline,
        options: &WasmOptions,
        progress: Progress<'_>,
    ) -> Result<WasmOutput> {
        let required = &options.required;
        if options.source_map.is_some()
            || options.source_map_url.is_some()
            || required.asyncify.is_some()
            || required.minify.is_some()
        {
            let message =
                "source maps, `--asyncify` and minifying apply to a core module, not to a component";
            return Err(Error::new(ErrorKind::Usage, message)
                .with_help("do that before the module is made a component"));
        }

        let mut output = WasmOutput::default();
        // The components that are open, the outermost first.
        let mut open: Vec<Vec<u8>> = Vec::new();
        let mut modules = 0..self.modules.len();
        let mut is_in_module = false;
        for payload in Parser::new(0).parse_all(&self.bytes) {
            let (id, data) = match payload.expect(VALID) {
                Payload::End(_) if std::mem::take(&mut is_in_module) => continue,
                _ if is_in_module => continue,
                Payload::Version { .. } => {
                    open.push(wasm_encoder::Component::HEADER.to_vec());
                    continue;
                }
                Payload::ComponentSection { .. } => continue,
                Payload::End(_) => (ComponentSectionId::Component as u8, open.pop().expect(VALID)),
                Payload::ModuleSection { .. } => {
                    is_in_module = true;
                    let index = modules.next().expect(VALID);
                    let optimized =
                        self.with_module(index, |module| module.to_wasm(pipeline, options, progress))?;
                    output.warnings.extend(optimized.warnings);
                    (ComponentSectionId::CoreModule as u8, optimized.bytes)
                }
                Payload::CustomSection(section) if !keeps(section.name(), options) => continue,
                other => {
                    let (id, range) = other.as_section().expect(VALID);
                    (id, self.bytes[range.start as usize..range.end as usize].to_vec())
                }
            };
            match open.last_mut() {
                Some(component) => RawSection { id, data: &data }.append_to_component(component),
                None => output.bytes = data,
            }
        }

        output.warnings.shared_sort();
        output.warnings.dedup();
        Ok(output)
    }
}

fn keeps(section: &str, options: &WasmOptions) -> bool {
    if section == "component-name" { options.keeps_name_section() } else { !options.strips(section) }
}
