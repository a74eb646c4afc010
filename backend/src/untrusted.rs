//! Descriptions that come from a file or another machine: their text is made safe to print, and their shape is checked.

use crate::counter::Counter;
use crate::counter::formula::is_id;
use crate::event::{Derived, Setup, Subject, TableSpec, printable};
use crate::sources::Problem;

const MOST_SERIES_IN_TABLE: usize = 4096;

pub fn make_printable(text: &mut String) {
    *text = printable(text);
}

impl Setup {
    pub(crate) fn made_printable(mut self) -> Self {
        self.gpu.iter_mut().flat_map(|gpu| [&mut gpu.name, &mut gpu.driver, &mut gpu.address]).for_each(make_printable);
        self.details = self.details.iter().map(|(name, value)| (printable(name), printable(value))).collect();
        self
    }
}

impl Problem {
    pub(crate) fn made_printable(mut self) -> Self {
        let fix = self.fix.iter_mut().flat_map(|fix| [&mut fix.advice, &mut fix.command]);
        fix.chain([&mut self.message]).for_each(make_printable);
        self
    }
}

impl Counter {
    fn check(&mut self) -> Option<()> {
        [&mut self.name, &mut self.description, &mut self.unit.0].into_iter().for_each(make_printable);
        is_id(&self.id).then_some(())
    }

    pub(crate) fn checked(mut self) -> Option<Self> {
        self.check().map(|()| self)
    }
}

impl TableSpec {
    pub(crate) fn checked(mut self) -> Option<Self> {
        if let Subject::Stream(stream) = &mut self.subject {
            [&mut stream.name, &mut stream.part].into_iter().for_each(make_printable);
        }
        // Reading only columns, a derived counter cannot lead back to itself.
        let reads_columns = |derived: &Derived| derived.formula.inputs().iter().all(|id| self.column(id).is_some());
        let is_sound =
            |derived: &Derived| derived.counter.is_raw() && reads_columns(derived) && !self.columns.is_empty();
        self.derived.iter().all(is_sound).then_some(())?;
        let derived = self.derived.iter_mut().map(|derived| &mut derived.counter);
        self.columns.iter_mut().chain(derived).chain(&mut self.formulas).try_for_each(Counter::check)?;
        (self.series_count() <= MOST_SERIES_IN_TABLE && self.columns.iter().all(Counter::is_raw)).then_some(self)
    }
}
