//! The report on a .NET assembly.

use ungoto_cil::Contents;

use super::{Export, Import, Part, Report, largest};

pub(super) fn report(contents: Contents) -> Report {
    let parts = |parts: Vec<_>| Vec::from_iter(parts.into_iter().map(|(name, size)| Part { name, size }));
    let export = |name| Export { name, kind: "type", ty: String::new() };
    let import = |(module, name): (String, String), kind| Import {
        provider: Some(module.clone()),
        module,
        name,
        kind,
        ty: String::new(),
    };
    let types = contents.used_types.into_iter().map(|pair| import(pair, "type"));
    let functions = contents.native_functions.into_iter().map(|pair| import(pair, "native function"));

    Report {
        kind: "assembly",
        toolchain: contents.framework.unwrap_or_else(|| ".NET".into()),
        sections: parts(contents.parts),
        largest_functions: largest(parts(contents.methods)),
        exports: contents.public_types.into_iter().map(export).collect(),
        imports: types.chain(functions).collect(),
        ..Report::default()
    }
}
