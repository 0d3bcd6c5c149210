//! A method that has a body of CIL.

use std::borrow::Cow;

use ungoto_ir::{FuncId, Result, SharedSort};

use crate::image::body::Body;
use crate::image::damaged;
use crate::image::tables::{METHOD, Token};
use crate::lines::Lines;
use crate::metadata::{Callable, Kind, Local, Metadata, Type};

/// The bits of a method's flags of implementation that matter here.
pub(crate) mod implementation {
    pub const NOT_CIL: u32 = 0x0007;
    pub const NO_INLINING: u32 = 0x0008;
    pub const SYNCHRONIZED: u32 = 0x0020;
    pub const NO_OPTIMIZATION: u32 = 0x0040;
    pub const AGGRESSIVE_INLINING: u32 = 0x0100;
    pub const INTERNAL_CALL: u32 = 0x1000;
    /// The runtime makes a state machine of it, and its `ret` does not follow its signature.
    pub const ASYNC: u32 = 0x2000;
}

pub(crate) struct Method<'a> {
    pub token: Token,
    pub owner: Token,
    pub implementation: u32,
    pub attributes: u32,
    pub has_this: bool,
    /// `this` first.
    pub arguments: Vec<Type>,
    pub result: Type,
    pub locals: Cow<'a, [Local]>,
    pub body: Body<'a>,
    /// From a PDB, for a method that is to be written.
    pub lines: Option<Lines>,
}

impl<'a> Method<'a> {
    /// `None` if the definition has no CIL.
    pub fn read(metadata: &'a Metadata<'a>, token: Token) -> Result<Option<Self>> {
        let tables = &metadata.image.tables;
        let &[address, implementation, attributes, ..] = tables.row(token) else { return Ok(None) };
        if address == 0 || implementation & implementation::NOT_CIL != 0 {
            return Ok(None);
        }

        let body = Body::read(metadata.image.body_at(address, tables.offset(token))?)?;
        let locals = match metadata.locals.get(&body.frame.locals) {
            Some(locals) => &locals[..],
            None if body.frame.locals.0 == 0 => &[],
            None => return Err(damaged(body.span.start + 8, "a method's local variables have no signature")),
        };

        let callable = &metadata.callables[&token];
        let arguments = metadata.arguments(callable);
        if arguments.len() > usize::from(u16::MAX) || arguments.iter().any(|ty| ty.kind == Kind::Void) {
            return Err(damaged(
                tables.offset(token),
                "a method has a `void` argument, or more than CIL can name",
            ));
        }

        let &Callable { owner, has_this, result, .. } = callable;
        Ok(Some(Method {
            token,
            owner,
            implementation,
            attributes,
            has_this,
            arguments,
            result,
            locals: locals.into(),
            body,
            lines: None,
        }))
    }

    /// The types of its function's parameters.
    pub fn param_types(&self) -> impl Iterator<Item = Type> {
        self.arguments.iter().map(|ty| ty.on_stack())
    }

    /// The types of its function's results.
    pub fn result_types(&self) -> &'static [Type] {
        if self.result.kind == Kind::Void { &[] } else { &[Type::ANY] }
    }

    /// Its row in the table of methods.
    pub fn id(&self) -> FuncId {
        FuncId::from_u32(self.token.row())
    }
}

/// Every method with a body, in the order of the bodies.
pub(crate) struct Methods<'a>(Vec<Method<'a>>);

impl<'a> Methods<'a> {
    /// Also checks that each body can be overwritten without harm to anything else.
    pub fn read(metadata: &'a Metadata<'a>) -> Result<Self> {
        let mut methods = Vec::new();
        for token in metadata.image.tables.tokens(METHOD) {
            methods.extend(Method::read(metadata, token)?);
        }
        methods.shared_sort_by_key(|method| method.body.span.start);

        let tables = &metadata.image.metadata;
        for (index, span) in methods.iter().map(|method| &method.body.span).enumerate() {
            let next = methods.get(index + 1).map(|next| &next.body.span);
            let overlaps_next = next.is_some_and(|next| next != span && next.start < span.end);
            if overlaps_next || span.start < tables.end && tables.start < span.end {
                return Err(damaged(span.start, "a method body overlaps another, or the metadata"));
            }
        }
        Ok(Methods(methods))
    }

    /// Gives no method any if `find` fails for one.
    pub fn give_lines(&mut self, find: impl Fn(&Method<'a>) -> Result<Option<Lines>>) -> Result<()> {
        let mut found = Vec::new();
        for shared in self.bodies() {
            for method in shared.methods {
                found.push(if shared.is_too_costly() { None } else { find(method)? });
            }
        }
        for (method, lines) in self.0.iter_mut().zip(found) {
            method.lines = lines;
        }
        Ok(())
    }

    pub fn iter(&self) -> impl Iterator<Item = &Method<'a>> {
        self.0.iter()
    }

    pub fn bodies(&self) -> impl Iterator<Item = SharedBody<'_, 'a>> {
        self.0.chunk_by(|one, other| one.body.span == other.body.span).map(|methods| SharedBody { methods })
    }
}

/// One body, by the one or more methods that have it.
#[derive(Clone, Copy)]
pub(crate) struct SharedBody<'m, 'a> {
    pub methods: &'m [Method<'a>],
}

impl SharedBody<'_, '_> {
    pub fn size(&self) -> usize {
        self.methods[0].body.span.len()
    }

    /// Compilers share only short bodies. A longer one is not lifted again for each method that has it.
    pub fn is_too_costly(&self) -> bool {
        const MAX_SHARED_SIZE: usize = 256;
        self.methods.len() > 1 && self.size() > MAX_SHARED_SIZE
    }
}
