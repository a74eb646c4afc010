//! Finds counters by id, name and meaning.

use frizbee::{CaseMatching, Config, Matcher, Matching, Scoring};

use super::{Counter, Listing};

/// Longer queries are cut, since the cost of a match grows with their length.
const LONGEST_QUERY: usize = 200;

/// Words that players use, each with what the counters call it.
const EVERYDAY_WORDS: &str = include_str!("everyday.txt");

/// The counters that match every word of `query`, best first. An empty query keeps them all, in order.
///
/// Words are looked for as they are. Only when that finds nothing are letters allowed to be left out or mistyped:
/// among thousands of long ids, a loose match finds almost anything.
pub fn search<'a>(query: &str, counters: impl Iterator<Item = &'a Counter>) -> Vec<&'a Counter> {
    let counters: Vec<_> = counters.collect();
    let words = words(query);
    if words.is_empty() {
        return counters;
    }
    let exact = ranked(&words, &counters, Matching::Substring);
    let mut found = if exact.is_empty() { ranked(&words, &counters, Matching::Fuzzy) } else { exact };
    // Whoever types a whole id or name means that counter.
    let query = query.trim();
    found.sort_by_key(|counter| !counter.id.eq_ignore_ascii_case(query) && !counter.name.eq_ignore_ascii_case(query));
    found
}

/// Byte positions in `text` that match the query, for highlighting.
pub fn matched_bytes(query: &str, text: &str) -> Vec<u32> {
    let matches = |word: &&str| matcher(word, Matching::Substring).match_one_indices(text, 0);
    words(query).iter().filter_map(matches).flat_map(|found| found.indices).collect()
}

fn words(query: &str) -> Vec<&str> {
    query[..query.floor_char_boundary(LONGEST_QUERY)].split_whitespace().collect()
}

fn meanings(word: &str) -> impl Iterator<Item = &'static str> {
    let entries = EVERYDAY_WORDS.lines().filter_map(|line| line.split_once(": "));
    entries
        .filter(move |(everyday, _)| everyday.eq_ignore_ascii_case(word))
        .flat_map(|(_, meanings)| meanings.split(", "))
}

fn matcher(word: &str, matching: Matching) -> Matcher {
    let typos = if matching == Matching::Fuzzy { (word.len() / 4).min(2) as u16 } else { 0 };
    // "Temperature limited" is no better a match for "temperature" than "GPU temperature" is.
    let scoring = Scoring { prefix_bonus: 0, delimiter_bonus: 0, matching_case_bonus: 0, ..Scoring::default() };
    let config =
        Config::default().scoring(scoring).casing(CaseMatching::Ignore).matching(matching).max_typos(Some(typos));
    Matcher::new(frizbee::Pattern::new(word, Default::default()), &config)
}

fn ranked<'a>(words: &[&str], counters: &[&'a Counter], matching: Matching) -> Vec<&'a Counter> {
    let mut found: Vec<_> = counters.iter().map(|counter| (*counter, 0)).collect();
    // Each word is looked for only where those before it were found.
    for word in words {
        let field = |text: fn(&Counter) -> &str| found.iter().map(|(counter, _)| text(counter)).collect::<Vec<_>>();
        let mut fields = vec![(4, field(|counter| &counter.name)), (3, field(|counter| &counter.id))];
        if matching == Matching::Substring {
            fields.extend([(2, field(|counter| &counter.group)), (1, field(|counter| &counter.description))]);
        }
        let mut best = vec![None; found.len()];
        let meanings = meanings(word).filter(|_| matching == Matching::Substring);
        // The word itself counts for more, and only it is looked for in the long descriptions.
        let terms = [(*word, 2, fields.len())].into_iter().chain(meanings.map(|meaning| (meaning, 1, 3)));
        for ((term, trust, _), (weight, texts)) in
            terms.flat_map(|term| fields[..term.2].iter().map(move |field| (term, field)))
        {
            let mut matcher = matcher(term, matching);
            // Half of a perfect score: below that, the letters are merely scattered through the text.
            let least_score = if matching == Matching::Fuzzy { 8 * word.len() } else { 0 };
            for found in matcher.match_list(texts).iter().filter(|found| usize::from(found.score) >= least_score) {
                let best = &mut best[found.index as usize];
                *best =
                    Some(trust * weight * u32::from(found.score) * word.len() as u32 / term.len() as u32).max(*best);
            }
        }
        found = found
            .into_iter()
            .zip(best)
            .filter_map(|((counter, total), score)| Some((counter, total + score?)))
            .collect();
    }
    found.sort_by_cached_key(|(counter, score): &(&Counter, u32)| {
        (counter.unavailable.is_some(), counter.listing != Listing::Featured, std::cmp::Reverse(*score))
    });
    found.into_iter().map(|(counter, _)| counter).collect()
}

/// The few names that a mistyped one most likely meant.
pub fn nearest<'a>(typed: &str, names: impl Iterator<Item = &'a str>) -> Vec<String> {
    let typed = typed[..typed.floor_char_boundary(LONGEST_QUERY)].to_lowercase();
    let likeness = |name: &str| {
        let name = name.to_lowercase();
        strsim::normalized_damerau_levenshtein(&typed, &name) + f64::from(name.contains(&typed))
    };
    let mut scored: Vec<_> = names.map(|name| (likeness(name), name)).collect();
    scored.sort_by(|a, b| b.0.total_cmp(&a.0));
    scored.iter().take(3).map(|(_, name)| (*name).to_owned()).collect()
}

/// The end of an error message about an unknown name.
pub fn suggestion(nearest: &[String]) -> String {
    if nearest.is_empty() { String::new() } else { format!("; the nearest are {}", nearest.join(", ")) }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::counter::Catalogue;

    fn top_hit(query: &str) -> Option<String> {
        search(query, Catalogue::new(Vec::new()).listed()).first().map(|counter| counter.id.clone())
    }

    #[test]
    fn finds_by_name_id_and_meaning_in_any_case_and_order() {
        assert_eq!(top_hit("Temperature GPU").unwrap(), "gpu.temp");
        assert_eq!(top_hit("VRAM_used").unwrap(), "gpu.vram_used");
        assert_eq!(top_hit("watts").unwrap(), "gpu.power");
    }

    #[test]
    fn understands_everyday_words() {
        let catalogue = Catalogue::new(Vec::new());
        assert!(search("hot", catalogue.listed()).iter().take(2).any(|counter| counter.id == "gpu.temp"));
        for (query, id) in [("gpu usage", "gpu.busy"), ("polygons", "geometry.primitives"), ("TDP", "gpu.power")] {
            assert_eq!(top_hit(query).unwrap(), id);
        }
    }

    #[test]
    fn forgives_typing_errors_but_not_nonsense() {
        assert_eq!(top_hit("ocupancy").unwrap(), "shader.occupancy");
        assert_eq!(top_hit("bandwith").unwrap(), "memory.bandwidth");
        assert_eq!(top_hit("tempreature").unwrap(), "gpu.temp");
        assert_eq!(top_hit("zzqqxx"), None);
    }
}
