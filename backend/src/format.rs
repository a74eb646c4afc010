//! Numbers as people read them: three significant digits and one prefix.

pub const MISSING: &str = "–";
const DECIMAL_PREFIXES: [&str; 6] = ["", "k", "M", "G", "T", "P"];
const BINARY_PREFIXES: [&str; 6] = ["", "Ki", "Mi", "Gi", "Ti", "Pi"];

pub fn number(value: f64) -> String {
    match value.abs() {
        size if !size.is_finite() => MISSING.to_owned(),
        0.0 => "0".to_owned(),
        99.95.. => format!("{value:.0}"),
        9.995.. => format!("{value:.1}"),
        0.005.. => format!("{value:.2}"),
        _ => "<0.01".to_owned(),
    }
}

/// What a unit's values step by from one prefix to the next.
fn prefix_step(unit: &str) -> f64 {
    if unit == "bytes" { 1024.0 } else { 1000.0 }
}

/// The scaled value, its prefix and the symbol that follows.
fn parts(value: f64, unit: &str) -> (f64, &'static str, String) {
    let (mut value, symbol) = match unit {
        "ms" if value.abs() >= 999.5 => return (value / 1000.0, "", "s".to_owned()),
        "%" | "ms" | "ms/s" | "°C" | "W" | "FPS" | "GB/s" | "GT/s" | "rpm" | "mV" => {
            return (value, "", unit.to_owned());
        }
        "J" if value.abs() < 0.9995 => return (value * 1000.0, "", "mJ".to_owned()),
        "ns" | "µs" if value.abs() >= 999.5 => return parts(value / 1000.0, if unit == "ns" { "µs" } else { "ms" }),
        "MHz" => (value * 1e6, "Hz".to_owned()),
        _ => (value, unit.replace("bytes", "B")),
    };
    let (step, mut power) = (prefix_step(unit), 0);
    while value.abs() >= 999.5 && power + 1 < DECIMAL_PREFIXES.len() {
        (value, power) = (value / step, power + 1);
    }
    (value, if step == 1024.0 { BINARY_PREFIXES[power] } else { DECIMAL_PREFIXES[power] }, symbol)
}

fn with_unit(value: f64, unit: &str, digits: fn(f64) -> String, keeps_noun: bool) -> String {
    if !value.is_finite() {
        return MISSING.to_owned();
    }
    let (value, prefix, symbol) = parts(value, unit);
    let is_noun = symbol.starts_with(char::is_lowercase)
        && !matches!(symbol.as_str(), "s" | "ms" | "ms/s" | "ns" | "µs" | "mJ" | "mV");
    let text = match (is_noun, keeps_noun) {
        (true, true) => format!("{}{prefix} {symbol}", digits(value)),
        (true, false) => format!("{}{prefix}", digits(value)),
        (false, _) => format!("{} {prefix}{symbol}", digits(value)),
    };
    text.trim_end().to_owned()
}

/// Such as "16.7 ms", "1.85 GHz" or "64.8k warps".
pub fn quantity(value: f64, unit: &str) -> String {
    with_unit(value, unit, number, true)
}

/// Like `quantity`, where the thing that is counted has been named already.
pub fn brief(value: f64, unit: &str) -> String {
    with_unit(value, unit, number, false)
}

/// A round value on an axis.
pub fn mark(value: f64, unit: &str) -> String {
    with_unit(value, unit, |value| (value as f32).to_string(), false)
}

/// The top of an axis that holds `highest`.
pub fn round_up(highest: f64, unit: &str) -> f64 {
    let highest = if highest > 0.0 && highest.is_finite() { highest } else { 1.0 };
    let step = prefix_step(unit);
    let prefix = step.powf(highest.log(step).floor());
    let decade = prefix * 10f64.powf((highest / prefix).log10().floor());
    let round = [1.0, 1.5, 2.0, 3.0, 4.0, 5.0, 6.0, 8.0, 10.0].map(|digit| digit * decade);
    let top = round.into_iter().find(|top| *top >= highest).unwrap_or(highest);
    // 1,000 MiB would be labelled as a fraction of a GiB.
    if top >= 1000.0 * prefix { step * prefix } else { top }
}

pub fn optional(value: Option<f64>, unit: &str) -> String {
    quantity(value.unwrap_or(f64::NAN), unit)
}

pub fn count(count: u64, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

pub fn bytes(bytes: Option<u64>) -> String {
    optional(bytes.map(|bytes| bytes as f64), "bytes")
}

/// Such as "1:05.250" or "2:00:00".
pub fn clock(time_ns: i64, decimals: usize) -> String {
    let (sign, time_ns) = (if time_ns < 0 { "-" } else { "" }, time_ns.abs());
    let (seconds, fraction) = (time_ns / 1_000_000_000, format!(".{:09}", time_ns % 1_000_000_000));
    let fraction = if decimals == 0 { "" } else { &fraction[..=decimals.min(9)] };
    match seconds / 3600 {
        0 => format!("{sign}{}:{:02}{fraction}", seconds / 60, seconds % 60),
        hours => format!("{sign}{hours}:{:02}:{:02}{fraction}", seconds / 60 % 60, seconds % 60),
    }
}

pub fn length(seconds: f64) -> String {
    match seconds {
        100.0.. => clock((seconds * 1e9) as i64, 0),
        0.0 | 0.0001.. => quantity(seconds * 1e3, "ms"),
        _ => quantity(seconds * 1e9, "ns"),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn quantities_have_three_digits_and_one_prefix() {
        let cases = [
            (16.666, "ms", "16.7 ms"),
            (1850.0, "MHz", "1.85 GHz"),
            (412e9, "bytes/s", "412 GB/s"),
            (7.25 * 1024f64.powi(3), "bytes", "7.25 GiB"),
            (64_800.0, "warps", "64.8k warps"),
            (999_700.0, "warps/s", "1.00M warps/s"),
            (1755.0, "rpm", "1755 rpm"),
            (1100.0, "mV", "1100 mV"),
            (99.99, "%", "100 %"),
            (f64::NAN, "%", MISSING),
        ];
        for (value, unit, text) in cases {
            assert_eq!(quantity(value, unit), text);
        }
    }

    #[test]
    fn marks_and_clocks_are_round() {
        assert_eq!([mark(2000.0, "MHz"), mark(2.5e6, "warps")], ["2 GHz", "2.5M"]);
        assert_eq!([clock(65_250_000_000, 2), clock(7_200_000_000_000, 0)], ["1:05.25", "2:00:00"]);
    }
}
