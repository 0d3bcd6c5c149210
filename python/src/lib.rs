//! `ungoto._native`. Its types are in `_native.pyi`. Nothing here holds the GIL while it works.

use std::ffi::OsString;

use pyo3::exceptions::{PyException, PyValueError};
use pyo3::prelude::*;
use ungoto::{Error, ErrorKind, Options, Target};

pyo3::create_exception!(ungoto, CompileError, PyException, "The input is damaged, invalid or unsupported.");

fn raise(error: Error) -> PyErr {
    match error.kind() {
        ErrorKind::Usage => PyValueError::new_err(error.to_string()),
        _ => CompileError::new_err(error.to_string()),
    }
}

/// The fields of `Settings` in `_settings.py`.
#[derive(FromPyObject)]
struct Settings {
    opt: String,
    fuel: bool,
    resumable: bool,
    keep_names: bool,
    closed_world: bool,
    embed_wasm: bool,
    cffi: bool,
}

impl Settings {
    fn options(&self, target: Target, file_name: Option<String>) -> PyResult<Options> {
        let level = self.opt.parse().map_err(|_| {
            PyValueError::new_err(format!("opt must be one of 0, 1, 2, 3, s and z, not {:?}", self.opt))
        })?;
        let options = Options::new(target)
            .level(level)
            .fuel(self.fuel)
            .resumable(self.resumable)
            .keep_names(self.keep_names)
            .embed_wasm(self.embed_wasm)
            .cffi(self.cffi)
            .closed_world(self.closed_world);
        Ok(file_name.into_iter().fold(options, Options::file_name))
    }
}

/// Gives the output and the warnings.
#[pyfunction]
fn compile(
    py: Python<'_>,
    input: &[u8],
    target: &str,
    settings: Settings,
    file_name: Option<String>,
) -> PyResult<(Vec<u8>, Vec<String>)> {
    let target = match target {
        "python" => Target::Python,
        "wasm" => Target::Wasm,
        "assembly" => Target::Assembly,
        other => {
            return Err(PyValueError::new_err(format!(
                "target must be \"python\", \"wasm\" or \"assembly\", not {other:?}"
            )));
        }
    };
    let (sender, warnings) = std::sync::mpsc::channel();
    let options =
        settings.options(target, file_name)?.on_warning(move |warning| drop(sender.send(warning.to_owned())));
    let output = py.detach(|| ungoto::compile(input, &options)).map_err(raise)?;
    Ok((output, warnings.try_iter().collect()))
}

#[pyclass(frozen)]
struct OnDemand(ungoto::on_demand::OnDemand);

#[pymethods]
impl OnDemand {
    #[new]
    fn new(py: Python<'_>, input: &[u8], settings: Settings, file_name: Option<String>) -> PyResult<Self> {
        let options = settings.options(Target::Python, file_name)?;
        py.detach(|| ungoto::on_demand::OnDemand::new(input, &options)).map(OnDemand).map_err(raise)
    }

    fn skeleton(&self, py: Python<'_>) -> PyResult<String> {
        py.detach(|| self.0.skeleton()).map_err(raise)
    }

    fn function(&self, py: Python<'_>, place: usize) -> PyResult<String> {
        py.detach(|| self.0.function(place)).map_err(raise)
    }
}

/// The Modelverse's kernel calls this, if its fingerprint is `KERNEL`.
#[pyfunction]
fn compile_action_function(py: Python<'_>, graph: &str, is_traced: bool) -> PyResult<Option<String>> {
    py.detach(|| ungoto::on_demand::action_function(graph, is_traced)).map_err(raise)
}

/// Runs the command, and gives its exit status. `build` is this library's file.
#[pyfunction]
fn main(py: Python<'_>, args: Vec<OsString>, build: std::path::PathBuf) -> u8 {
    py.detach(|| ungoto::cli::main(args, &build))
}

#[pymodule]
fn _native(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add("VERSION", env!("CARGO_PKG_VERSION"))?;
    module.add("KERNEL", ungoto::on_demand::kernel_fingerprint())?;
    module.add("CompileError", module.py().get_type::<CompileError>())?;
    module.add_class::<OnDemand>()?;
    module.add_function(wrap_pyfunction!(compile, module)?)?;
    module.add_function(wrap_pyfunction!(compile_action_function, module)?)?;
    module.add_function(wrap_pyfunction!(main, module)?)
}
