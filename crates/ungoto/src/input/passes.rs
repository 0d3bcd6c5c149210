//! Which passes a kind of input can be given.

use ungoto_ir::{Error, ErrorKind, Result};
use ungoto_opt::{PassList, Pipeline};

use super::InputKind;
use crate::pass_lists;

impl InputKind {
    fn own_passes(self) -> PassList {
        match self {
            InputKind::Wasm | InputKind::WasmIr | InputKind::Component => ungoto_wasm_python::passes(),
            InputKind::ActionCode | InputKind::ActionIr => ungoto_modelverse::passes(),
            InputKind::Assembly | InputKind::CilIr => ungoto_cil::passes(),
        }
    }

    /// Refuses a pass of another instruction set, which would silently do nothing.
    pub(crate) fn check_passes(self, pipeline: &Pipeline) -> Result<()> {
        let is_foreign = |name: &&str| !self.own_passes().has(name);
        let Some(name) = pipeline.own_names().find(is_foreign) else { return Ok(()) };

        let owners: Vec<&str> =
            pass_lists().iter().filter(|list| list.has(name)).map(PassList::input).collect();
        let message = format!("the pass {name:?} applies only to {}", owners.join(" and "));
        Err(Error::new(ErrorKind::Usage, message).with_help("`ungoto passes` lists those of each input"))
    }
}
