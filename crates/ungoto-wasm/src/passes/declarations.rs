//! Empties the segments that only declare functions. The writer declares those that still need it.

use crate::encoded::Program;
use crate::ir::Mode;

pub(crate) fn forget(program: &mut Program) {
    for segment in &mut program.set.elements {
        if matches!(segment.mode, Mode::Declared) {
            segment.items.clear();
        }
    }
}
