//! `ungoto run --engine interp`.

use std::ffi::OsString;
use std::io::{self, Write};
use std::path::Path;

use ungoto_ir::{Error, ErrorKind, Result};

use super::files;
use crate::interpreter::{Instance, Prepared, Stop, Store, Wasi};

const FAILURE: u8 = 1;
const TRAPPED: u8 = 134;
const MOST_EXPORTS_LISTED: usize = 12;

/// `args` starts with the program's name. Gives the exit status.
pub(super) fn run(program: &Prepared, invoke: Option<&str>, args: &[OsString], env: &[String]) -> Result<u8> {
    let variable = |setting: &String| match setting.contains('=') {
        true => Some(setting.clone().into_bytes()),
        false => Some([setting.as_bytes(), b"=", std::env::var_os(setting)?.as_encoded_bytes()].concat()),
    };
    let mut store = Store::default();
    let arg_bytes = args.iter().map(|arg| arg.as_encoded_bytes().to_vec()).collect();
    store.wasi = Some(Wasi::new(arg_bytes, env.iter().filter_map(variable).collect()));
    let instance = match store.instantiate(program, &|_, _| None) {
        Ok(instance) => instance,
        Err(stop) => return status(stop),
    };
    if let Some(Err(stop)) = instance.export("_initialize").map(|function| store.call(function, &[])) {
        return status(stop);
    }
    if invoke.is_none() && instance.function_names().next().is_none() {
        // Its start function, if any, was the whole program.
        return Ok(0);
    }
    let name = invoke.unwrap_or("_start");
    let function = instance.export(name).filter(|_| instance.function_names().any(|other| other == name));
    let function = function.ok_or_else(|| no_export(&instance, name))?;
    let texts: Vec<_> =
        args[1..].iter().filter(|_| invoke.is_some()).map(|arg| arg.to_string_lossy()).collect();
    let values = store.parse_arguments(function, &texts.iter().map(|text| &**text).collect::<Vec<_>>());
    match store.call(function, &values.map_err(|why| Error::new(ErrorKind::Usage, why.to_string()))?) {
        Ok(results) => {
            let lines: String = results.iter().map(|result| format!("{result}\n")).collect();
            files::write(Path::new("-"), lines.as_bytes()).map(|()| 0)
        }
        Err(stop) => status(stop),
    }
}

fn status(stop: Stop) -> Result<u8> {
    match stop {
        // A process has only eight bits of status, and a failure must not look like success.
        Stop::Exit(status) if status != 0 && status as u8 == 0 => Ok(FAILURE),
        Stop::Exit(status) => Ok(status as u8),
        Stop::Mismatch(why) => Err(Error::invalid(why).with_help("`run` gives only WASI")),
        _ => {
            let _ = writeln!(io::stderr(), "error: {stop}");
            Ok(TRAPPED)
        }
    }
}

fn no_export(instance: &Instance, name: &str) -> Error {
    let listed: Vec<_> =
        instance.function_names().take(MOST_EXPORTS_LISTED).map(|name| format!("{name:?}")).collect();
    Error::invalid(format!("the module exports no function {name:?}"))
        .with_help(format!("`--invoke NAME` can call: {}", listed.join(", ")))
}
