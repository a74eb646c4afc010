//! What `/proc/PID/fdinfo/FD` says of a DRM client (`Documentation/gpu/drm-usage-stats.rst`).

use std::collections::BTreeMap;

/// One engine's running totals, of which a driver gives some.
#[derive(Clone, Copy, Default)]
struct Engine {
    busy_ns: Option<u64>,
    busy_cycles: Option<u64>,
    all_cycles: Option<u64>,
    capacity: Option<u64>,
}

#[derive(Default)]
pub struct Client {
    pub id: Option<u64>,
    pub address: Option<String>,
    pub vram_bytes: Option<u64>,
    /// In system memory.
    pub gtt_bytes: Option<u64>,
    pub evicted_bytes: Option<u64>,
    engines: BTreeMap<String, Engine>,
}

/// A number with its unit, which for a size changes from one read to the next.
fn amount(text: &str) -> Option<u64> {
    let (number, unit) = text.split_once(' ').unwrap_or((text, ""));
    let scale = match unit.trim() {
        "" | "ns" => 1,
        "KiB" => 1 << 10,
        "MiB" => 1 << 20,
        "GiB" => 1 << 30,
        _ => return None,
    };
    number.parse::<u64>().ok().filter(|number| *number != u64::MAX)?.checked_mul(scale)
}

impl Client {
    pub fn parse(text: &str) -> Self {
        let (mut client, mut regions) = (Self::default(), BTreeMap::new());
        for (key, value) in text.lines().filter_map(|line| line.split_once(':')) {
            let (value, after) = (value.trim(), |prefix| key.strip_prefix(prefix));
            let mut set = |name: &str, total: fn(&mut Engine) -> &mut Option<u64>| {
                *total(client.engines.entry(name.to_owned()).or_default()) = amount(value);
            };
            match key {
                "drm-client-id" => client.id = amount(value),
                "drm-pdev" => client.address = Some(value.to_owned()),
                "amd-evicted-vram" => client.evicted_bytes = amount(value),
                _ if let Some(name) = after("drm-engine-capacity-") => set(name, |engine| &mut engine.capacity),
                _ if let Some(name) = after("drm-engine-") => set(name, |engine| &mut engine.busy_ns),
                _ if let Some(name) = after("drm-cycles-") => set(name, |engine| &mut engine.busy_cycles),
                _ if let Some(name) = after("drm-total-cycles-") => set(name, |engine| &mut engine.all_cycles),
                // The second is amdgpu's older name for the first, and newer kernels give both.
                _ if let Some(region) = after("drm-resident-").or(after("drm-memory-")) => {
                    regions.extend(amount(value).map(|bytes| (region, bytes)));
                }
                _ => {}
            }
        }
        // amdgpu leaves out an engine until it is first used, so a client with none is idle and not unknown.
        if text.contains("drm-driver:\tamdgpu") && client.engines.is_empty() {
            client.engines.insert("gfx".to_owned(), Engine { busy_ns: Some(0), ..Engine::default() });
        }
        let sum = |names: &[&str]| {
            let is_named =
                |region: &str| names.contains(&region.trim_end_matches(|digit: char| digit.is_ascii_digit()));
            regions.iter().filter(|(region, _)| is_named(region)).map(|(_, bytes)| *bytes).reduce(u64::saturating_add)
        };
        (client.vram_bytes, client.gtt_bytes) = (sum(&["vram", "local"]), sum(&["gtt", "system", "memory"]));
        client
    }

    /// Each engine's load in percent. A total that has stepped back keeps its highest value, and so counts as idle
    /// until it passes that again, as the kernel's documentation asks.
    pub fn loads_since(&mut self, before: &Self, elapsed_ns: i64) -> BTreeMap<String, f64> {
        let load = |(name, engine): (&String, &mut Engine)| {
            let before = before.engines.get(name).copied().unwrap_or(Engine { busy_ns: Some(0), ..Engine::default() });
            let growth = |total: &mut Option<u64>, before: Option<u64>| {
                let (now, before) = (*total, before?);
                *total = now.max(Some(before));
                Some(now?.saturating_sub(before) as f64)
            };
            let share = match engine.all_cycles {
                Some(_) => {
                    growth(&mut engine.busy_cycles, before.busy_cycles)?
                        / growth(&mut engine.all_cycles, before.all_cycles)?
                }
                None => growth(&mut engine.busy_ns, before.busy_ns)? / elapsed_ns as f64,
            };
            share.is_finite().then(|| (name.clone(), 100.0 * share / engine.capacity.unwrap_or(1).max(1) as f64))
        };
        let loads = self.engines.iter_mut().filter_map(load).collect();
        for (name, engine) in &before.engines {
            self.engines.entry(name.clone()).or_insert(*engine);
        }
        loads
    }
}
