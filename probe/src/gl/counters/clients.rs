//! The monitors that listen for the driver's counters: what each has been told, and what it has ordered.

use frameglass_wire::counters::{Counts, LONGEST_ORDER, Obstacle, Order, Pass, Report};
use frameglass_wire::link::{Link, SEATS};

use super::driver::Driver;
use crate::now_ns;

/// For this long after a description, the answer is looked for at every swap, and not only a few times a second.
const EAGER_NS: i64 = 250_000_000;

#[derive(Clone, Copy, PartialEq)]
enum Told {
    Nothing,
    Vulkan,
    /// The driver, and this many of its groups.
    Groups(usize),
    All,
}

struct Client {
    seat: usize,
    link: Link,
    told: Told,
    obstacle: Obstacle,
    order: Order,
    eager_until_ns: i64,
    lost: u32,
}

impl Client {
    fn send(&self, report: &Report<'_>, buffer: &mut Vec<u8>) -> bool {
        report.write(buffer);
        self.link.send(buffer)
    }

    /// Returns whether an order came, or `None` if the monitor is gone.
    fn receive(&mut self) -> Option<bool> {
        let mut bytes = [0; LONGEST_ORDER];
        let mut has_news = false;
        // Bounded, so that no monitor can keep the game here.
        for _ in 0..16 {
            let Some(message) = self.link.receive(&mut bytes).ok()? else { break };
            (self.order, self.eager_until_ns, has_news) = (Order::from_bytes(message).unwrap_or_default(), 0, true);
        }
        Some(has_news)
    }

    /// Goes on for as long as the socket has room.
    fn describe(&mut self, driver: &Driver, buffer: &mut Vec<u8>) {
        loop {
            let (report, told) = match self.told {
                Told::Nothing | Told::Vulkan => (driver.report(), Told::Groups(0)),
                Told::Groups(count) if self.order.wants_list || driver.is_nouveau() => {
                    match driver.group_ids().get(count) {
                        Some(id) => (Report::Group(driver.group(*id)), Told::Groups(count + 1)),
                        None => (Report::Listed, Told::All),
                    }
                }
                _ => return,
            };
            if !self.send(&report, buffer) {
                return;
            }
            (self.told, self.eager_until_ns) = (told, now_ns() + EAGER_NS);
        }
    }

    fn has_ordered(&self) -> bool {
        !self.order.passes.is_empty()
    }
}

/// Those that ordered first come first.
pub struct Clients {
    clients: Vec<Client>,
    buffer: Vec<u8>,
}

impl Clients {
    pub const NONE: Self = Self { clients: Vec::new(), buffer: Vec::new() };

    /// Returns whether anything changed.
    pub fn search(&mut self, mut greet: impl FnMut(usize) -> Option<Link>) -> bool {
        let mut has_news = self.receive(|_| true);
        for seat in 0..SEATS {
            if let Some(link) = self.clients.iter().all(|client| client.seat != seat).then(|| greet(seat)).flatten() {
                link.widen();
                let (told, obstacle, order) = (Told::Nothing, Obstacle::None, Order::default());
                self.clients.push(Client { seat, link, told, obstacle, order, eager_until_ns: 0, lost: 0 });
                has_news = true;
            }
        }
        has_news
    }

    fn receive(&mut self, is_asked: impl Fn(&Client) -> bool) -> bool {
        let mut has_news = false;
        self.clients.retain_mut(|client| {
            let news = if is_asked(client) { client.receive() } else { Some(false) };
            has_news |= news != Some(false);
            news.is_some()
        });
        if let Some(first) = self.clients.iter().position(Client::has_ordered) {
            self.clients.swap(0, first);
        }
        has_news
    }

    pub fn tell_of_vulkan(&mut self) {
        for client in self.clients.iter_mut().filter(|client| client.told == Told::Nothing) {
            client.send(&Report::Vulkan, &mut self.buffer);
            client.told = Told::Vulkan;
        }
    }

    /// A context of the driver is current.
    pub fn describe(&mut self, driver: &Driver) {
        let now_ns = now_ns();
        self.receive(|client| now_ns < client.eager_until_ns);
        self.clients.iter_mut().for_each(|client| client.describe(driver, &mut self.buffer));
    }

    pub fn forget_driver(&mut self) {
        for client in &mut self.clients {
            (client.told, client.order, client.obstacle) = (Told::Nothing, Order::default(), Obstacle::None);
        }
    }

    pub fn have_work(&self) -> bool {
        let is_listing = |client: &Client| client.order.wants_list && client.told != Told::All;
        self.clients.iter().any(|it| it.has_ordered() || is_listing(it) || now_ns() < it.eager_until_ns)
    }

    /// What is to be counted.
    pub fn passes(&self) -> &[Pass] {
        self.clients.first().map_or(&[], |client| &client.order.passes)
    }

    pub fn tell_of(&mut self, (obstacle, since_ns): (Obstacle, i64)) {
        for index in 0..self.clients.len() {
            let client = &self.clients[index];
            let obstacle = match obstacle {
                _ if !client.has_ordered() => Obstacle::None,
                _ if client.order.passes != self.passes() => Obstacle::OtherMonitor,
                obstacle => obstacle,
            };
            if client.obstacle != obstacle && client.send(&Report::Obstacle { obstacle, since_ns }, &mut self.buffer) {
                self.clients[index].obstacle = obstacle;
            }
        }
    }

    fn served(clients: &mut [Client]) -> impl Iterator<Item = &mut Client> {
        clients.iter_mut().filter(|client| client.has_ordered() && client.obstacle != Obstacle::OtherMonitor)
    }

    pub fn lose(&mut self, frames: u32) {
        Self::served(&mut self.clients).for_each(|client| client.lost = client.lost.saturating_add(frames));
    }

    pub fn deliver(&mut self, counts: Counts<'_>) {
        for client in Self::served(&mut self.clients) {
            let lost = client.lost.saturating_add(counts.lost);
            let is_sent = client.send(&Report::Counts(Counts { lost, ..counts }), &mut self.buffer);
            client.lost = if is_sent { 0 } else { lost.saturating_add(1) };
        }
    }
}
