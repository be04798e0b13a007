//! The link as a run sees it: viewers come and go, one at a time.

use std::net::{Ipv4Addr, SocketAddr};
use std::time::{Duration, Instant};

use super::TracyOptions;
use super::beacon::{self, Beacon};
use super::feed::{Feed, Sent};
use super::listener::Listener;
use super::protocol::{self, Answer, Stage, Viewer};
use crate::analysis::Frame;
use crate::analysis::rows::Report;
use crate::record::Profile;
use crate::ui::error::{Error, Result};
use crate::ui::text::notice;

const REVIEW_EVERY: Duration = Duration::from_millis(500);
/// At the end of a run, a viewer has this long to take the rest.
const MAX_FLUSH: Duration = Duration::from_secs(1);
const FLUSH_EVERY: Duration = Duration::from_millis(2);

pub struct Link {
    listener: Listener,
    beacon: Option<Beacon>,
    /// It has no feed until its first frame.
    viewer: Option<(Viewer, Option<Feed>)>,
    next_review: Instant,
    /// The frames that a viewer was too slow for.
    missed: u64,
    /// The frames that were sent with some zones left out.
    incomplete: u64,
}

impl Link {
    pub(super) fn start(options: &TracyOptions, is_quiet: bool) -> Result<Self> {
        let host = if options.tracy_remote { Ipv4Addr::UNSPECIFIED } else { Ipv4Addr::LOCALHOST };
        let wanted = SocketAddr::from((host, options.tracy_port));
        let user = (!options.tracy_remote).then(|| rustix::process::geteuid().as_raw());
        let (listener, address) = Listener::bind(wanted, user).map_err(|error| {
            let hint = "choose another port with --tracy-port; 0 takes a free one";
            Error::new(format!("cannot listen for Tracy on {wanted}: {error}"), hint)
        })?;
        let beacon = options.tracy_broadcast.then(|| Beacon::new(beacon::EVERYONE, address.port()));
        let beacon = beacon.transpose().map_err(|error| {
            Error::new(format!("cannot broadcast: {error}"), "leave out --tracy-broadcast, and give Tracy the address")
        })?;
        // Only fips knows a port that the system chose.
        if !is_quiet || options.tracy_port == 0 {
            notice(format_args!("fips: Tracy 0.14 can connect to {address}"));
        }
        Ok(Self { listener, beacon, viewer: None, next_review: Instant::now(), missed: 0, incomplete: 0 })
    }

    pub fn add_frame(&mut self, frame: &Frame, profile: &Profile) {
        let Some((viewer, feed)) = self.viewer.as_mut().filter(|(viewer, _)| viewer.stage != Stage::Ending) else {
            return;
        };
        match feed.get_or_insert_with(|| Feed::begin(viewer, frame)).add_frame(viewer, frame, profile) {
            Sent::All => {}
            Sent::Part => self.incomplete += 1,
            Sent::OnlyMark => self.missed += 1,
        }
    }

    pub fn tick(&mut self, profile: &Profile) {
        let strangers = self.listener.strangers;
        let newcomer = self.listener.poll();
        if strangers == 0 && self.listener.strangers > 0 {
            notice(Error::new(
                "a connection to the Tracy port was refused, as no program of yours holds its other end",
                "run Tracy as the same user as fips, or let anyone in with --tracy-remote",
            ));
        }
        let started = Instant::now();
        if started >= self.next_review
            && let Some((viewer, feed)) = self.watching()
        {
            feed.review(viewer, profile);
            self.next_review = started + REVIEW_EVERY.max(200 * started.elapsed());
        }
        // This finds that a viewer has left, before the next is turned away for it.
        self.exchange();
        match (newcomer, &self.viewer) {
            (Some(peer), None) => self.viewer = Some((Viewer::welcome(peer), None)),
            (Some(mut peer), Some(_)) => protocol::refuse(&mut peer, Answer::Busy),
            (None, None) => self.beacon.iter_mut().for_each(Beacon::send_if_due),
            (None, Some(_)) => {}
        }
    }

    /// Sends the last figures, and gives the viewer a moment to take them and say goodbye.
    pub fn finish(mut self, report: &Report) {
        self.watching().into_iter().for_each(|(viewer, feed)| feed.finish(viewer, report));
        self.viewer.iter_mut().for_each(|(viewer, _)| viewer.end());
        let started = Instant::now();
        while self.viewer.is_some() && started.elapsed() < MAX_FLUSH {
            self.exchange();
            std::thread::sleep(FLUSH_EVERY);
        }
        if self.missed > 0 {
            notice(format_args!("fips: Tracy fell behind, and missed the zones of {} frames", self.missed));
        }
        if self.incomplete > 0 {
            notice(format_args!("fips: Tracy had no room for some zones in {} of the frames", self.incomplete));
        }
    }

    /// A viewer that can take more.
    fn watching(&mut self) -> Option<(&mut Viewer, &mut Feed)> {
        let (viewer, feed) = self.viewer.as_mut()?;
        (viewer.stage == Stage::Watching && !viewer.connection.is_behind()).then_some((viewer, feed.as_mut()?))
    }

    fn exchange(&mut self) {
        self.viewer.iter_mut().for_each(|(viewer, _)| viewer.exchange());
        self.viewer.take_if(|(viewer, _)| !viewer.connection.is_open());
    }
}
