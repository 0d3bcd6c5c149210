//! What the back end is given beside a function.

use super::locals::Signatures;
use crate::ir::Cil;

pub(crate) struct Backend<'b, 'a> {
    pub set: &'b Cil<'a>,
    pub signatures: &'b Signatures,
    pub lists: bool,
    pub verifies: bool,
    /// Whether locals come from a signature that the assembly has, unless a new one pays for itself.
    pub favors_size: bool,
    /// Whether the body may be longer than the old one, so that it should rather take few steps.
    pub favors_speed: bool,
}
