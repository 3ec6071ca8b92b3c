//! Numbers as C, Fortran, R, NumPy and spreadsheets write them. A field is parsed whole or not at all.

/// Parses a number that may have a decimal comma, a typographic minus, or a Fortran exponent (`1D3`, `1.0-100`).
pub fn real(field: &[u8]) -> Option<f64> {
    fast_float2::parse(field).ok().or_else(|| {
        let is_unseen = |c: char| c.is_whitespace() || matches!(c, '\u{feff}' | '\u{200b}');
        let mut plain = str::from_utf8(field).ok()?.trim_matches(is_unseen).replace('−', "-").into_bytes();
        for byte in &mut plain {
            match byte {
                b',' => *byte = b'.',
                b'd' | b'D' | b'q' | b'Q' => *byte = b'e',
                _ => {}
            }
        }
        // Fortran drops the letter to make room for a third digit.
        if let [mantissa @ .., b'+' | b'-', _, _, _] = &plain[..]
            && mantissa.contains(&b'.')
            && !mantissa.iter().any(u8::is_ascii_alphabetic)
        {
            plain.insert(mantissa.len(), b'e');
        }
        fast_float2::parse(plain).ok()
    })
}

/// Parses a whole number that is not negative, however it is written: `100000`, `1e+05`, `1.000000e+05`.
pub fn whole(field: &[u8]) -> Option<u64> {
    real(field)
        .filter(|number| (0.0..u64::MAX as f64).contains(number) && number.fract() == 0.0)
        .map(|number| number as u64)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_spelling_gives_its_value() {
        let spellings = [("+1.E+1", 10.0), ("-,25", -0.25), ("0.125D+03", 125.0), ("1.0-100", 1e-100), ("−2", -2.0)];
        for (field, value) in spellings {
            assert_eq!(real(field.as_bytes()), Some(value), "{field}");
        }
    }

    #[test]
    fn the_front_of_a_field_is_never_enough() {
        for field in ["1.5abc", "1.234,5", "1e", "0x10", "1/2", "12-100", "1.5-2", "5%", "1 000", "1+2j", "-", ""] {
            assert_eq!(real(field.as_bytes()), None, "{field}");
        }
    }

    #[test]
    fn an_index_is_whole() {
        assert_eq!(
            ["1e+05", "2.5", "-1", "inf", "nan"].map(|field| whole(field.as_bytes())),
            [Some(100_000), None, None, None, None]
        );
    }
}
