//! From ungoto's SSA graphs down to variables, expression trees and structured control flow.
