//! One queue's pairs of command buffers that each write a time stamp. They are recorded once and used over and over.
//!
//! Both stamps are taken at the bottom of the pipe. A batch waits for its semaphores only from some stage on, so a
//! stamp at the top could be taken before the wait for a swapchain image, and would count vsync as work. The bottom is
//! later than every stage that can wait, and later than the batch before.

use std::collections::VecDeque;

use ash::vk;

use super::device::Device;
use super::ledger::{Interval, Ledger};
use crate::gpu_clock::Calibration;

/// Pairs are made as they are needed. When all are in flight, a batch goes untimed.
const MOST_PAIRS: usize = 512;
/// The end stamp shows a little before its command buffer is done with, so a pair rests before it is used again.
const REST_FRAMES: u64 = 4;

struct Pair {
    buffers: [vk::CommandBuffer; 2],
    /// Takes the start's place until the GPU has run it and set `was_reset`. Before that the queries hold whatever their
    /// memory did, and must not be read.
    first_start: Option<vk::CommandBuffer>,
    was_reset: vk::Event,
    frame: u64,
    /// The queries keep these until the GPU reaches their next reset.
    last_ticks: [u64; 2],
}

pub struct Stamps {
    commands: vk::CommandPool,
    queries: vk::QueryPool,
    valid_bits: u32,
    pairs: Vec<Pair>,
    in_flight: VecDeque<usize>,
    resting: VecDeque<usize>,
}

impl Stamps {
    pub fn new(device: &Device, family: u32) -> Option<Self> {
        let valid_bits = device.families.get(family as usize)?.timestamp_valid_bits;
        let queries =
            vk::QueryPoolCreateInfo::default().query_type(vk::QueryType::TIMESTAMP).query_count(2 * MOST_PAIRS as u32);
        let commands = vk::CommandPoolCreateInfo::default().queue_family_index(family);
        // SAFETY: the device is live, and has queues of this family.
        let (commands, queries) = unsafe {
            let commands = (valid_bits > 0).then(|| device.next.create_command_pool(&commands, None))?.ok()?;
            let queries = device.next.create_query_pool(&queries, None);
            (commands, queries.inspect_err(|_| device.next.destroy_command_pool(commands, None)).ok()?)
        };
        let (pairs, in_flight, resting) = Default::default();
        Some(Self { commands, queries, valid_bits, pairs, in_flight, resting })
    }

    #[cold]
    fn add_pair(&mut self, device: &Device) -> Option<usize> {
        let (index, next) = (Some(self.pairs.len()).filter(|count| *count < MOST_PAIRS)?, &device.next);
        let info = vk::CommandBufferAllocateInfo::default().command_pool(self.commands).command_buffer_count(3);
        // SAFETY: the pools are ours, and `&mut self` keeps other threads out of them.
        unsafe {
            let [first_start, start, end] = next.allocate_command_buffers(&info).ok()?.try_into().ok()?;
            let was_reset = next.create_event(&vk::EventCreateInfo::default(), None).ok()?;
            let record = |(buffer, is_end): (vk::CommandBuffer, bool)| {
                let (query, stage) = (2 * index as u32 + u32::from(is_end), vk::PipelineStageFlags::BOTTOM_OF_PIPE);
                device.set_loader_data?(next.handle(), buffer).result().ok()?;
                next.begin_command_buffer(buffer, &vk::CommandBufferBeginInfo::default()).ok()?;
                (!is_end).then(|| next.cmd_reset_query_pool(buffer, self.queries, query, 2));
                next.cmd_write_timestamp(buffer, stage, self.queries, query);
                (buffer == first_start).then(|| next.cmd_set_event(buffer, was_reset, stage));
                next.end_command_buffer(buffer).ok()
            };
            if [(first_start, false), (start, false), (end, true)].into_iter().try_for_each(record).is_none() {
                next.destroy_event(was_reset, None);
                return None;
            }
            let (buffers, first_start) = ([start, end], Some(first_start));
            self.pairs.push(Pair { buffers, first_start, was_reset, frame: 0, last_ticks: [0; 2] });
        }
        Some(index)
    }

    /// The buffers to put first and last in a batch of `frame`.
    pub fn take(&mut self, device: &Device, frame: u64) -> Option<[vk::CommandBuffer; 2]> {
        let rested = self.resting.pop_front_if(|index| self.pairs[*index].frame + REST_FRAMES <= frame);
        let index = rested.or_else(|| self.add_pair(device))?;
        self.in_flight.push_back(index);
        let pair = &mut self.pairs[index];
        pair.frame = frame;
        Some([pair.first_start.unwrap_or(pair.buffers[0]), pair.buffers[1]])
    }

    /// Takes back the last pairs, which the driver refused.
    pub fn put_back(&mut self, count: usize) {
        self.resting.extend(self.in_flight.drain(self.in_flight.len().saturating_sub(count)..));
    }

    /// Fetches the stamps that are ready, and returns the first frame with some that are not.
    pub fn collect(&mut self, device: &Device, calibration: Calibration, ledger: &mut Ledger) -> Option<u64> {
        // Each stamp is followed by whether it is available.
        let mut results = [[0u64; 2]; 32];
        while let Some(&first) = self.in_flight.front() {
            let neighbours = self.in_flight.iter().zip(first..).take_while(|(index, expected)| *index == expected);
            let mut is_readable = |index: usize| {
                let pair = &mut self.pairs[index];
                // SAFETY: the event is ours.
                pair.first_start.take_if(|_| unsafe { device.next.get_event_status(pair.was_reset) } == Ok(true));
                pair.first_start.is_none()
            };
            let count = neighbours.take(results.len() / 2).take_while(|(index, _)| is_readable(**index)).count();
            if count == 0 {
                return Some(self.pairs[first].frame);
            }
            let results = &mut results[..2 * count];
            let flags = vk::QueryResultFlags::TYPE_64 | vk::QueryResultFlags::WITH_AVAILABILITY;
            // SAFETY: the queries are ours, and `results` has the layout that the flags ask for.
            let status = unsafe { device.next.get_query_pool_results(self.queries, 2 * first as u32, results, flags) };
            for (&[[start, has_start], [end, has_end]], index) in results.as_chunks().0.iter().zip(first..) {
                let pair = &mut self.pairs[index];
                let is_new = has_start != 0 && has_end != 0 && start != pair.last_ticks[0] && end != pair.last_ticks[1];
                if !is_new || status.is_err_and(|status| status != vk::Result::NOT_READY) {
                    return Some(pair.frame);
                }
                pair.last_ticks = [start, end];
                let [start_ns, end_ns] = pair.last_ticks.map(|ticks| calibration.time_ns_of(ticks, self.valid_bits));
                ledger.add(Interval { frame: pair.frame, start_ns, end_ns });
                self.in_flight.pop_front();
                self.resting.push_back(index);
            }
        }
        None
    }

    /// # Safety
    /// The device is idle.
    pub unsafe fn destroy(self, device: &Device) {
        // SAFETY: the pools are ours, and none of their work is pending.
        unsafe {
            device.next.destroy_command_pool(self.commands, None);
            device.next.destroy_query_pool(self.queries, None);
            self.pairs.iter().for_each(|pair| device.next.destroy_event(pair.was_reset, None));
        }
    }
}
