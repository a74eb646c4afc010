//! An exported table, read with an ordinary CSV library.

pub struct Table {
    pub headers: Vec<String>,
    rows: Vec<csv::StringRecord>,
}

impl Table {
    pub fn parse(text: &str) -> Self {
        let mut reader = csv::Reader::from_reader(text.as_bytes());
        let headers = reader.headers().unwrap().iter().map(str::to_owned).collect();
        Self { headers, rows: reader.records().map(Result::unwrap).collect() }
    }

    pub fn row_count(&self) -> usize {
        self.rows.len()
    }

    #[track_caller]
    pub fn cells(&self, header: &str) -> Vec<&str> {
        let Some(column) = self.headers.iter().position(|known| known == header) else {
            panic!("no {header} in {:?}", self.headers)
        };
        self.rows.iter().map(|row| &row[column]).collect()
    }

    /// The cells of a column that are not empty.
    #[track_caller]
    pub fn numbers(&self, header: &str) -> Vec<f64> {
        self.cells(header).into_iter().filter(|cell| !cell.is_empty()).map(|cell| cell.parse().unwrap()).collect()
    }
}
