//! A method that has a body of CIL.

use ungoto_ir::{FuncId, Result};

use crate::image::body::Body;
use crate::image::damaged;
use crate::image::tables::{METHOD, Token};
use crate::metadata::{Kind, Local, Metadata, Type};

/// The bits of a method's two words of flags that matter here.
pub(crate) mod implementation {
    pub const NOT_CIL: u32 = 0x0007;
    pub const NO_INLINING: u32 = 0x0008;
    pub const SYNCHRONIZED: u32 = 0x0020;
    pub const NO_OPTIMIZATION: u32 = 0x0040;
    /// The runtime makes a state machine of it, and its `ret` does not follow its signature.
    pub const ASYNC: u32 = 0x2000;
}

pub(crate) mod attributes {
    pub const FINAL: u32 = 0x0020;
    pub const VIRTUAL: u32 = 0x0040;
    pub const CONSTRUCTOR: u32 = 0x1000;
    pub const SECURED: u32 = 0xC000;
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
    pub locals: &'a [Local],
    pub body: Body<'a>,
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
        let (owner, has_this, result) = (callable.owner, callable.has_this, callable.result);
        Ok(Some(Method {
            token,
            owner,
            implementation,
            attributes,
            has_this,
            arguments,
            result,
            locals,
            body,
        }))
    }

    /// Every method with a body, in the order of the table.
    pub fn read_all(metadata: &'a Metadata<'a>) -> Result<Vec<Self>> {
        let tokens = metadata.image.tables.tokens(METHOD);
        tokens.filter_map(|token| Self::read(metadata, token).transpose()).collect()
    }

    /// Its row in the table of methods.
    pub fn id(&self) -> FuncId {
        FuncId::from_u32(self.token.row())
    }
}
