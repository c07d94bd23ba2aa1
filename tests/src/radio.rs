//! A board made of the device's own code, at the other end of a link that is as bad as asked.

use std::{cell::RefCell, collections::VecDeque, rc::Rc, time::Duration};

use agent_core::{Config, Device, Random, link::PACKET_BYTES};
use anyhow::{Result, ensure};
use host_link::{Board, Wire};
use rand::RngExt;

use crate::{networks::seeded, nor::Nor};

/// A node that wakes for each packet, and then sleeps with its RAM off.
pub struct Node {
    /// Its flash.
    pub nor: Nor<4>,
    /// What its firmware tells the device.
    pub config: Config,
    /// The agent's RAM.
    pub ram_bytes: usize,
    /// The packets that it has been sent.
    pub packets: usize,
    /// From this packet on, the link is down.
    pub last_packet: usize,
}

/// A node that both a test and a host can reach.
#[derive(Clone)]
pub struct Shared(pub Rc<RefCell<Node>>);

impl Shared {
    /// A blank one with so many pages.
    pub fn new(pages: usize, ram_bytes: usize, config: Config) -> Self {
        Self(Rc::new(RefCell::new(Node {
            nor: Nor::new(pages),
            config,
            ram_bytes,
            packets: 0,
            last_packet: usize::MAX,
        })))
    }

    /// Boots, lends `work` the device, and loses power.
    pub fn boot<T>(&self, work: impl FnOnce(&mut Device<'_>) -> T) -> T {
        let Node { nor, config, ram_bytes, .. } = &mut *self.0.borrow_mut();
        nor.boot(config, *ram_bytes, work)
    }

    /// The same, but it sleeps first.
    pub fn wake<T>(&self, work: impl FnOnce(&mut Device<'_>) -> T) -> T {
        self.boot(|device| (work(device), device.sleep(0).unwrap()).0)
    }

    /// Connects in packets of 48 bytes. Each way, a `share` of them is dropped, as many are damaged,
    /// and as many come again later.
    pub fn connect(&self, share: f64, seed: u64) -> Board {
        let radio =
            Radio { node: self.clone(), share, random: seeded(seed), late: None, replies: VecDeque::new() };
        Board::connect(radio, Some(PACKET_BYTES), Duration::from_secs(60), Box::new(|_| ())).unwrap()
    }
}

struct Radio {
    node: Shared,
    share: f64,
    random: Random,
    late: Option<Vec<u8>>,
    replies: VecDeque<Vec<u8>>,
}

/// What arrives of `frame`, if a `share` is dropped and as many are damaged.
pub fn spoil(frame: &[u8], share: f64, random: &mut Random) -> Option<Vec<u8>> {
    let (mut frame, fate) = (frame.to_vec(), random.random::<f64>());
    if fate < 2.0 * share && !frame.is_empty() {
        let place = random.random_range(0..frame.len());
        match random.random_range(0..3) {
            0 => frame[place] ^= 1 << random.random_range(0..8),
            1 => frame.insert(place, random.random()),
            _ => _ = frame.remove(place),
        }
    }
    (fate >= share).then_some(frame)
}

impl Wire for Radio {
    fn send(&mut self, frame: &[u8]) -> Result<()> {
        assert!(frame.len() <= PACKET_BYTES);
        self.node.0.borrow_mut().packets += 1;
        ensure!(self.node.0.borrow().packets <= self.node.0.borrow().last_packet, "the link is down");
        let late = self.late.take_if(|_| self.random.random_bool(0.3));
        for mut packet in spoil(frame, self.share, &mut self.random).into_iter().chain(late) {
            let reply = self.node.wake(|device| device.serve(&mut packet, &mut [0; PACKET_BYTES]).to_vec());
            self.replies.extend(spoil(&reply, self.share, &mut self.random));
        }
        if self.random.random_bool(self.share) {
            self.late = Some(frame.into());
        }
        Ok(())
    }

    fn receive(&mut self, _: Duration) -> Result<Option<Vec<u8>>> {
        Ok(self.replies.pop_front())
    }
}

struct Answering<F>(F, Option<Vec<u8>>);

impl<F: FnMut(&[u8]) -> Result<Vec<u8>>> Wire for Answering<F> {
    fn send(&mut self, frame: &[u8]) -> Result<()> {
        self.0(frame).map(|reply| self.1 = Some(reply))
    }

    fn receive(&mut self, _: Duration) -> Result<Option<Vec<u8>>> {
        Ok(self.1.take())
    }
}

/// A board whose frames come from `answer`.
pub fn answering(answer: impl FnMut(&[u8]) -> Result<Vec<u8>> + 'static) -> Result<Board> {
    Board::connect(Answering(answer, None), None, Duration::from_secs(2), Box::new(|_| ()))
}
