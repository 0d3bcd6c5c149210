//! Uses what Rust's standard library has of WASI 0.2, and prints how each thing went.

use std::io::{Read, Seek, SeekFrom, Write};
use std::{env, fs, io, net, process, thread, time};

fn files() -> io::Result<()> {
    fs::create_dir("/data/inner")?;
    fs::write("/data/inner/a.txt", "hello")?;
    fs::OpenOptions::new().append(true).open("/data/inner/a.txt")?.write_all(b", world")?;
    fs::rename("/data/inner/a.txt", "/data/b.txt")?;

    let mut file = fs::OpenOptions::new().read(true).write(true).open("/data/b.txt")?;
    file.set_len(10)?;
    file.seek(SeekFrom::Start(3))?;
    println!("{} {}", io::read_to_string(&file)?, file.metadata()?.len());

    fs::remove_dir("/data/inner")?;
    let names: io::Result<Vec<_>> = fs::read_dir("/data")?.map(|entry| Ok(entry?.file_name())).collect();
    println!("{:?}", names?);
    Ok(())
}

fn main() {
    let mut input = String::new();
    io::stdin().read_to_string(&mut input).expect("the input is text");
    println!("{:?} {:?} {input:?}", env::args().skip(1).collect::<Vec<_>>(), env::var("NAME"));
    println!("{:?}", files().map_err(|error| error.kind()));
    for path in ["/data/missing", "/data/../secret"] {
        println!("{:?}", fs::read(path).map_err(|error| error.kind()));
    }
    println!("{:?}", net::TcpListener::bind("127.0.0.1:0").map(drop).map_err(|error| error.kind()));

    let start = time::Instant::now();
    thread::sleep(time::Duration::from_millis(20));
    println!("{}", start.elapsed().as_millis() >= 20);
    process::exit(1);
}
