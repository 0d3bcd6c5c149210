//! Mutations of text by words and lines, which get past a parser far more often than those by bytes.

use std::ops::Range;

fn spans(text: &[u8], belongs: fn(u8) -> bool) -> Vec<Range<usize>> {
    let (mut spans, mut start) = (Vec::new(), 0);
    for run in text.chunk_by(|&one, &other| belongs(one) == belongs(other)) {
        spans.extend(belongs(run[0]).then_some(start..start + run.len()));
        start += run.len();
    }
    spans
}

/// Changes the first `size` bytes of `buffer`, and gives their new size. `None` leaves it to the fuzzer.
pub fn mutate_words(buffer: &mut [u8], size: usize, seed: u32) -> Option<usize> {
    let (mut random, mut text) = (fastrand::Rng::with_seed(seed.into()), buffer[..size].to_vec());
    let choice = random.u8(..8);
    let parts = match choice {
        0 | 1 => spans(&text, |byte| byte.is_ascii_alphanumeric() || byte == b'_'),
        2 | 3 => spans(&text, |byte| !b" \t\n,():".contains(&byte)),
        4..=6 => spans(&text, |byte| byte != b'\n'),
        _ => return None,
    };
    let old = random.choice(&parts)?.clone();
    // A word that starts alike is more likely to be of the same kind.
    let is_alike = |part: &&Range<usize>| choice % 2 == 0 || text[part.start] == text[old.start];
    let new = text[random.choice(parts.iter().filter(is_alike).collect::<Vec<_>>())?.clone()].to_vec();
    match choice {
        4 => drop(text.splice(old.start..old.start, new.into_iter().chain([b'\n']))),
        5 => drop(text.drain(old)),
        _ => drop(text.splice(old, new)),
    }
    buffer.get_mut(..text.len())?.copy_from_slice(&text);
    Some(text.len())
}
