#define_import_path bevy_shadecraft::lines::field::bits

// What WGSL has for integers and WebGL2 lacks.

fn count_bits(word: u32) -> u32 {
#ifdef PLAIN
    let pairs = word - ((word >> 1u) & 0x55555555u);
    let fours = (pairs & 0x33333333u) + ((pairs >> 2u) & 0x33333333u);
    return (((fours + (fours >> 4u)) & 0x0f0f0f0fu) * 0x01010101u) >> 24u;
#else
    return countOneBits(word);
#endif
}

// The word must not be zero.
fn lowest_bit(word: u32) -> u32 {
#ifdef PLAIN
    return count_bits(~word & (word - 1u));
#else
    return firstTrailingBit(word);
#endif
}

// This is `select` for each of four integers.
fn select_each(no: vec4<u32>, yes: vec4<u32>, which: vec4<bool>) -> vec4<u32> {
#ifdef PLAIN
    return no + (yes - no) * vec4<u32>(which);
#else
    return select(no, yes, which);
#endif
}
