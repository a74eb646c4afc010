//! A link whose far end is a function, so that a test can hold up or change what `frameglass serve` says.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Read, Write};
use std::sync::Arc;

use frameglass_backend::remote::{self, Link, Route};
use frameglass_backend::sources::{Context, Problem};
use rustix::fs::{CWD, Mode, mkfifoat};

pub fn message(call: u64, body: &[u8]) -> Vec<u8> {
    [&(body.len() as u32).to_le_bytes()[..], &call.to_le_bytes(), body].concat()
}

fn read_message(input: &mut impl Read) -> io::Result<(u64, Vec<u8>)> {
    let (mut length, mut call) = ([0; 4], [0; 8]);
    input.read_exact(&mut length).and_then(|()| input.read_exact(&mut call))?;
    let mut body = vec![0; u32::from_le_bytes(length) as usize];
    input.read_exact(&mut body).map(|()| (u64::from_le_bytes(call), body))
}

/// The real far end, which gives the reply to a question.
pub fn served(mut context: Context) -> impl FnMut(&[u8]) -> Vec<u8> + Send {
    let ((input, mut questions), (replies, output)) = (io::pipe().unwrap(), io::pipe().unwrap());
    context.make_private();
    std::thread::spawn(move || remote::serve(context, false, input, output));
    let mut replies = BufReader::new(replies);
    (&mut replies).lines().map_while(Result::ok).find(|greeting| !greeting.is_empty());
    move |question| questions.write_all(&message(0, question)).and_then(|()| read_message(&mut replies)).unwrap().1
}

pub fn link(mut reply: impl FnMut(&[u8]) -> Vec<u8> + Send + 'static) -> Result<Arc<Link>, Problem> {
    let folder = tempfile::tempdir().unwrap();
    let [questions, replies] = ["questions", "replies"].map(|name| folder.path().join(name).display().to_string());
    [&questions, &replies].iter().for_each(|pipe| mkfifoat(CWD, pipe.as_str(), Mode::RWXU).unwrap());
    let route = Route::new("the test", &["sh", "-c", r#"cat "$1" & exec cat >"$0""#, &questions, &replies]);
    std::thread::spawn(move || -> io::Result<()> {
        let (mut input, mut output) = (File::open(questions)?, File::create(replies)?);
        writeln!(output, "frameglass-serve {}", env!("CARGO_PKG_VERSION"))?;
        loop {
            let (call, question) = read_message(&mut input)?;
            output.write_all(&message(call, &reply(&question)))?;
        }
    });
    Link::open(route, None)
}
