//! Forms that a module is compiled to on its way to an engine.

use ungoto::{Error, ErrorKind, Level, Options, Target};

#[derive(Clone, Copy, clap::ValueEnum)]
pub(super) enum Trip {
    Uir,
    Uirb,
    Wasm,
}

/// `module` after each trip in turn. IR must come back from its other form byte for byte.
pub(super) fn travel(module: &[u8], trips: &[Trip], options: &Options) -> Result<Vec<u8>, Error> {
    let mut module = module.to_vec();
    for trip in trips {
        let (target, other) = match trip {
            Trip::Uir => (Target::TextIr, Some(Target::BinaryIr)),
            Trip::Uirb => (Target::BinaryIr, Some(Target::TextIr)),
            Trip::Wasm => (Target::Wasm, None),
        };
        module = ungoto::compile(&module, &options.clone().target(target))?;
        let convert =
            |input: &[u8], target| ungoto::compile(input, &options.clone().level(Level::O0).target(target));
        let problem = match other.map(|other| convert(&convert(&module, other)?, target)) {
            Some(Ok(again)) if again != module => "it changed".into(),
            Some(Err(error)) => error.to_string(),
            _ => continue,
        };
        return Err(Error::new(
            ErrorKind::Internal,
            format!("the IR did not survive a round trip: {problem}"),
        ));
    }
    Ok(module)
}
