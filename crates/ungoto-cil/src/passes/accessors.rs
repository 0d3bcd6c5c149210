//! Makes each call of a plain getter or setter the access of its field, if that can stay or become a call again.

use crate::inlining::open_accessors;
use crate::ir::{Code, Function, source};
use crate::scope::Scope;

pub(crate) fn run<'a>(scope: &Scope<'_, 'a>, func: &mut Function<'a>) -> bool {
    open_accessors(scope.set, &scope.callees.accessors, func, |func, call, access| {
        let loan = scope.rights.loan_of([access]);
        // To call it again would take a copy of the argument.
        let is_on_argument =
            source(func, func.args(call)[0]).is_some_and(|(op, _)| op.code == Code::Argument);
        let is_wanted = loan.is_empty() || !loan.is_trial && !is_on_argument;
        if is_wanted {
            scope.rights.take(&loan);
        }
        is_wanted
    })
}
