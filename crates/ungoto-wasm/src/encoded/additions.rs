//! Adds functions and globals to a program.

use ungoto_opt::parallel_map;
use wasmparser::{ExternalKind, FuncType, GlobalType, Parser, Payload};

use super::Program;
use super::code::{Encoded, Space};
use crate::ir::{Code, Constant, Global, Import, Mode, Op, Term, Type};
use crate::lift::decode::assemble;

impl Program {
    /// Gives the new function's index.
    pub fn add_code(&mut self, ty: FuncType, code: Encoded) -> u32 {
        let ty = self.intern_type(ty);
        self.set.functions.push(ty);
        self.code.push(Some(code));
        self.is_absorbed.push(false);
        self.code.len() as u32 - 1
    }

    /// The same for what follows `func` in the text format. Its indices are the program's, and it names no type.
    pub fn add_function(&mut self, name: &str, text: &str) -> u32 {
        const OURS: &str = "ungoto wrote the text";
        let module = assemble(format!("(func {text})").as_bytes()).expect(OURS);
        let (mut ty, mut code) = (None, None);
        for payload in Parser::new(0).parse_all(&module) {
            match payload.expect(OURS) {
                Payload::TypeSection(types) => ty = types.into_iter_err_on_gc_types().flatten().next(),
                Payload::CodeSectionEntry(body) => {
                    code = Some(Encoded::renumbered(body.as_bytes(), |_, index| index))
                }
                _ => {}
            }
        }

        let function = self.add_code(ty.expect(OURS), code.expect(OURS));
        self.set.function_names.insert(function, name.into());
        function
    }

    /// Adds a mutable global of a number type, which starts as zero or is imported from the module `from`.
    ///
    /// Gives its index. An import moves the module's own globals up by one.
    pub fn add_global(&mut self, name: &str, content_type: Type, from: Option<&str>) -> u32 {
        let ty = GlobalType { content_type, mutable: true, shared: false };
        let mut global = Global { ty, initializer: Default::default(), is_fixed: false, is_distinct: false };
        let index = match from {
            Some(module) => {
                let index = self.set.imported.globals;
                self.renumber_globals(|old| old + u32::from(old >= index));
                self.set.imported.globals += 1;
                let import =
                    Import { module: module.into(), name: name.into(), kind: ExternalKind::Global, index };
                self.set.imports.push(import);
                index
            }
            None => {
                global.initializer.extend(Constant::default_of(content_type).map(Term::Constant));
                self.set.globals.len() as u32
            }
        };
        self.set.globals.insert(index as usize, global);
        self.set.global_names.push((index, name.into()));
        index
    }

    fn renumber_globals(&mut self, renumber: impl Fn(u32) -> u32 + Sync) {
        parallel_map(self.code.iter_mut().flatten(), |code| {
            *code = code.mapped(|space, index| if space == Space::Global { renumber(index) } else { index });
        });

        let set = &mut self.set;
        let exports = set.exports.iter_mut().filter(|export| export.kind == ExternalKind::Global);
        for index in exports
            .map(|export| &mut export.index)
            .chain(set.global_names.iter_mut().map(|named| &mut named.0))
        {
            *index = renumber(*index);
        }

        let renumber_term = |term: &mut Term| match term {
            Term::Op(op) if op.code == Code::GlobalGet => {
                *op = Op::indexed(Code::GlobalGet, renumber(op.index()))
            }
            _ => {}
        };
        set.object_initializers_mut().flatten().for_each(renumber_term);
        let modes = set.elements.iter_mut().map(|segment| &mut segment.mode);
        for mode in modes.chain(set.data.iter_mut().map(|segment| &mut segment.mode)) {
            if let Mode::Active(_, offset) = mode {
                offset.iter_mut().for_each(renumber_term);
            }
        }
    }
}
