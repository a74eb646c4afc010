//! The far end: runs each source on a thread of its own, as it is asked to.

use std::collections::HashMap;
use std::io::{self, Read, Write};
use std::sync::Arc;
use std::time::{Duration, Instant};

use crossbeam_channel::{Receiver, RecvTimeoutError, bounded};
use parking_lot::Mutex;

use super::protocol::{self, Ask, Described, Machine, Offered, Polled, SourceAsk, encode};
use crate::counter::{Catalogue, Offer};
use crate::monitor::{Sink, sleep_on};
use crate::sources::{self, Context, Problem, Reader, Request, Source};
use crate::time::now_ns;

/// A link can die without closing, and a sampler that lived on would keep the GPU's counters from the next one.
const LONGEST_SILENCE: Duration = Duration::from_secs(30);
const QUEUED_ASKS: usize = 64;
/// A source that wants polling more often than this keeps its own time here, and is collected from at this pace.
const COLLECTING_PERIOD: Duration = Duration::from_millis(100);

/// Returns when the input ends. `is_gpu_only` leaves out all but the sources that may need root.
pub fn serve(
    mut context: Context,
    is_gpu_only: bool,
    mut input: impl Read + Send + 'static,
    mut output: impl Write + Send,
) -> io::Result<()> {
    writeln!(output, "\n{}{}", protocol::GREETING_START, protocol::VERSION)?;
    output.flush()?;
    let (sender, asks) = bounded(QUEUED_ASKS);
    std::thread::spawn(move || {
        std::iter::from_fn(|| protocol::read(&mut input).ok())
            .try_for_each(|message| sender.send(message).map_err(drop))
    });
    let output = Mutex::new(output);
    // A failure to write shows as the end of the input.
    let reply = &|call: u64, body: Vec<u8>| drop(protocol::write(&mut *output.lock(), call, &body));
    std::thread::scope(|scope| {
        let mut workers = HashMap::new();
        while let Ok((call, body)) = asks.recv_timeout(LONGEST_SILENCE) {
            match protocol::decode(&body)? {
                Ask::Clock => reply(call, encode(&Ok::<_, Problem>(now_ns()))),
                Ask::Start(gpu) if workers.is_empty() => {
                    let started = start(&mut context, gpu.as_deref(), is_gpu_only).map(|(machine, sources)| {
                        for source in sources {
                            let (sender, asks) = bounded(QUEUED_ASKS);
                            workers.insert(source.name().to_owned(), sender);
                            scope.spawn(move || Worker::new(source).run(&asks, reply));
                        }
                        machine
                    });
                    reply(call, encode(&started));
                }
                Ask::Source(name, ask) if workers.get(&name).is_some_and(|worker| !worker.is_full()) => {
                    let _ = workers[&name].send((call, ask));
                }
                _ => reply(call, encode(&Err::<(), _>(Problem::failed("This source is not there, or not responding")))),
            }
        }
        Ok(())
    })
}

fn start(
    context: &mut Context,
    gpu: Option<&str>,
    is_gpu_only: bool,
) -> Result<(Machine, Vec<Box<dyn Source>>), Problem> {
    let gpus = crate::gpu::discover(&context.root);
    context.gpu = crate::gpu::choose(&gpus, gpu).map_err(|error| Problem::failed(error.to_string()))?;
    let sources = if is_gpu_only { sources::privileged(context) } else { sources::all(context) };
    let describe = |source: &dyn Source| Described {
        name: source.name().to_owned(),
        rates: source.rates(),
        runs_unpicked: source.runs_unpicked(),
    };
    let described = sources.iter().map(|source| describe(&**source)).collect();
    Ok((Machine { gpu: context.gpu.clone(), details: context.setup().details, sources: described }, sources))
}

struct Worker {
    source: Box<dyn Source>,
    offer: Option<Arc<Offer>>,
    sink: Sink,
    /// Or why it stopped.
    reader: Result<Box<dyn Reader>, Problem>,
    sample_period: Duration,
    deadline: Instant,
}

fn closed() -> Problem {
    Problem::failed("The source was started afresh")
}

impl Worker {
    fn new(source: Box<dyn Source>) -> Self {
        let (sample_period, deadline) = (COLLECTING_PERIOD, Instant::now());
        Self { source, offer: None, sink: Sink::default(), reader: Err(closed()), sample_period, deadline }
    }

    fn run(mut self, asks: &Receiver<(u64, SourceAsk)>, reply: &impl Fn(u64, Vec<u8>)) {
        loop {
            let own_period = self.own_period();
            match sleep_on(asks, own_period.map_or(Instant::now() + LONGEST_SILENCE, |_| self.deadline)) {
                Ok((call, ask)) => reply(call, self.answer(ask)),
                Err(RecvTimeoutError::Timeout) => {
                    own_period.inspect(|_| self.poll());
                    self.deadline = Instant::now().max(self.deadline + own_period.unwrap_or_default());
                }
                Err(RecvTimeoutError::Disconnected) => return,
            }
        }
    }

    fn poll_period(&self) -> Result<Duration, Problem> {
        self.reader.as_ref().map(|reader| reader.poll_period(self.sample_period)).map_err(Problem::clone)
    }

    fn own_period(&self) -> Option<Duration> {
        self.poll_period().ok().filter(|period| *period < COLLECTING_PERIOD)
    }

    fn answer(&mut self, ask: SourceAsk) -> Vec<u8> {
        match ask {
            SourceAsk::Offer => encode(&self.offered()),
            SourceAsk::Open(passes, period) => encode(&self.open(passes, period).map(|()| self.collect())),
            SourceAsk::Poll => {
                self.own_period().is_none().then(|| self.poll());
                encode(&Ok::<_, Problem>(self.collect()))
            }
            SourceAsk::Close => {
                self.close();
                encode(&Ok::<_, Problem>(()))
            }
            SourceAsk::Hardware(question) => {
                encode(&self.offer().map(|offer| super::hardware::answer(&offer, &question)))
            }
        }
    }

    fn offer(&mut self) -> Result<Arc<Offer>, Problem> {
        let offer = self.offer.clone().map_or_else(|| self.source.offer().map(Arc::new), Ok)?;
        Ok(self.offer.insert(offer).clone())
    }

    fn offered(&mut self) -> Result<Offered, Problem> {
        self.offer = None;
        let offer = self.offer()?;
        Ok(Offered {
            counters: offer.counters.iter().map(|counter| (counter.clone(), counter.unavailable.clone())).collect(),
            always: offer.always.clone(),
            has_hardware: offer.hardware.is_some(),
            notice: self.source.notice(),
        })
    }

    fn close(&mut self) {
        (self.reader, self.sink) = (Err(closed()), Sink::default());
    }

    fn open(&mut self, passes: Vec<Vec<String>>, period: Duration) -> Result<(), Problem> {
        self.close();
        let offer = self.offer()?;
        let catalogue = Catalogue::new(vec![offer.clone()]);
        let counter =
            |id: &String| catalogue.with_offer(id).map(|(counter, _)| counter.into_owned()).filter(|it| it.is_raw());
        let passes: Option<Vec<Vec<_>>> = passes.iter().map(|ids| ids.iter().map(counter).collect()).collect();
        let mut passes =
            passes.ok_or_else(|| Problem::failed("The other end no longer has these counters"))?.into_iter();
        let shortest =
            self.source.rates().map_or(COLLECTING_PERIOD, |rates| Duration::from_secs_f64(1.0 / rates.highest_hz));
        self.sample_period = period.clamp(shortest, LONGEST_SILENCE);
        let request = Request {
            counters: passes.next().unwrap_or_default(),
            later_turns: passes.collect(),
            period: self.sample_period,
        };
        self.sink = Sink::new(&offer.counters);
        self.reader = Ok(self.source.open(&request, now_ns(), &mut self.sink)?);
        self.deadline = Instant::now() + self.own_period().unwrap_or_default();
        Ok(())
    }

    fn poll(&mut self) {
        if let Ok(Err(problem)) = self.reader.as_mut().map(|reader| reader.poll(now_ns(), &mut self.sink)) {
            self.reader = Err(problem);
        }
    }

    fn collect(&mut self) -> Polled {
        Polled {
            events: self.sink.take_events(),
            open_tables: self.sink.open_tables().collect(),
            notice: self.sink.notice.clone(),
            processes: self.sink.processes.as_deref().cloned(),
            is_offer_stale: self.source.is_offer_stale(),
            next: self.poll_period().map(|period| period.max(COLLECTING_PERIOD)),
        }
    }
}
