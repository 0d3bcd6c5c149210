//! Makes sure that a download never grows: compares an output with the module as it came, as gzip would leave them.

use miniz_oxide::deflate::compress_to_vec;

const FASTEST: u8 = 1;
const BEST: u8 = 9;
/// The fastest level takes a tenth of the time, and is trusted where the output wins by one part in so many.
const CLEAR_LEAD: usize = 64;
/// And by so many bytes more, since the levels are furthest apart on short inputs.
const MIN_LEAD: usize = 256;
/// Compressors differ a little, so the output must win by one byte for so many of code.
const CODE_BYTES_FOR_A_BYTE_OF_DOUBT: usize = 1024;

/// Whether `output`, which has `code_size` bytes of code, is no larger than `input`, raw or compressed.
pub(super) fn is_no_larger(output: &[u8], input: &[u8], code_size: usize) -> bool {
    if output.len() > input.len() {
        return false;
    }
    let sizes =
        |level| rayon::join(|| compress_to_vec(output, level).len(), || compress_to_vec(input, level).len());

    let (new, old) = sizes(FASTEST);
    if new + old / CLEAR_LEAD + MIN_LEAD < old {
        return true;
    }
    let (new, old) = sizes(BEST);
    new + code_size / CODE_BYTES_FOR_A_BYTE_OF_DOUBT <= old
}
