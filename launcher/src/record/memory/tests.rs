use std::collections::{BTreeMap, BTreeSet};

use fips_shim::wire::Frame;
use fips_shim::wire::memory::{Amount, Class, Object, Shape, Site, Space, Upload};

use super::*;

const SITE: Site = Site(0);

fn object(class: Class, name: u64) -> Object {
    Object { space: Space(1), class, name }
}

/// The books, and what a reader of their changes knows.
#[derive(Default)]
struct Kept {
    books: Books,
    groups: Vec<Group>,
    held: BTreeMap<u32, [u64; 2]>,
}

impl Kept {
    /// Returns the total, which the groups must add up to.
    fn end_frame(&mut self) -> u64 {
        let changes = self.books.end_frame(&mut |group| (self.groups.len() as u32, self.groups.push(group)).0);
        self.held.extend(changes.levels.iter().map(|level| (level.group, [level.count, level.bytes])));
        assert_eq!(Some(self.held.values().map(|held| held[1]).sum()), changes.total);
        changes.total.unwrap()
    }
}

#[test]
fn what_is_bound_holds_each_byte_of_an_allocation_once_however_it_overlaps() {
    for seed in 0..50 {
        let (mut random, mut kept, mut ranges) = (fastrand::Rng::with_seed(seed), Kept::default(), BTreeMap::new());
        kept.books.add(Event::Allocation {
            object: object(Class::Allocation, 1),
            site: SITE,
            bytes: 300,
            is_local: true,
        });
        for _ in 0..200 {
            let (object, offset, bytes) =
                (object(Class::BoundBuffer, random.u64(1..12)), random.u64(0..260), random.u64(1..40));
            if ranges.remove(&object.name).is_some() {
                kept.books.add(Event::Deleted(object));
            } else {
                kept.books.add(Event::Sized { object, site: SITE, bytes, is_filled: false });
                kept.books.add(Event::Bound { object, allocation: 1, offset });
                ranges.insert(object.name, offset..offset + bytes);
            }
            if random.u8(..3) == 0 {
                assert_eq!(kept.end_frame(), 300, "seed {seed}");
                let covered = BTreeSet::from_iter(ranges.values().cloned().flatten()).len() as u64;
                let unbound = kept.groups.iter().position(|group| group.format == "device").unwrap();
                assert_eq!(kept.held[&(unbound as u32)][1], 300 - covered, "seed {seed}");
            }
        }
    }
}

fn any_event(random: &mut fastrand::Rng) -> Event<'static> {
    use Class::*;
    let classes = [Texture, Buffer, Renderbuffer, Image, BoundBuffer, Allocation, Device, Framebuffer, VertexArray];
    let [object, holder] = [(); 2].map(|()| self::object(random.choice(classes).unwrap(), random.u64(0..3)));
    let [bytes, offset] = [(); 2].map(|()| random.u64(..) >> random.u32(0..64));
    let [level, width, height, depth, samples] =
        [(); 5].map(|()| random.u32(..) >> random.u32(0..32).max(random.u32(0..32)));
    let target = random.choice([0, glow::TEXTURE_2D, glow::TEXTURE_3D, glow::TEXTURE_CUBE_MAP, 0x8516]).unwrap();
    let (site, format) = (SITE, random.choice([glow::RGBA32F, glow::RGB, 0x83F0, 37, 7]).unwrap());
    let shape = Shape { format, size: [width, height, depth], samples };
    let amount = random.choice([Amount::Bytes(bytes), Amount::Whole, Amount::Region(shape.size)]).unwrap();
    let events = [
        Event::Sized { object, site, bytes, is_filled: true },
        Event::Level { object, site, target, level, shape, kind: glow::FLOAT, bytes: bytes * (offset & 1) },
        Event::Storage { object, site, target, levels: level, shape },
        Event::Parameter {
            object,
            name: [glow::TEXTURE_BASE_LEVEL, glow::TEXTURE_MAX_LEVEL][random.usize(..2)],
            value: level,
        },
        Event::Mipmap(object),
        Event::Borrowed(object),
        Event::Image { object, site, shape, bytes },
        Event::Allocation { object, site, bytes, is_local: true },
        Event::Bound { object, allocation: holder.name, offset },
        Event::Mapped(object),
        Event::Attached { holder, slot: level % 3, object },
        Event::Detached { holder, object },
        Event::Upload(Upload { to: object, from: random.bool().then_some(holder.name), amount }),
        Event::Label(object, "label"),
        Event::Deleted(object),
        Event::Deleted(holder),
    ];
    if random.u8(..) == 0 { Event::Ended(object.space) } else { random.choice(events).unwrap() }
}

#[test]
fn no_order_of_events_breaks_the_books() {
    for seed in 0..100 {
        let (mut random, mut kept) = (fastrand::Rng::with_seed(seed), Kept::default());
        for _ in 0..100 {
            (0..20).for_each(|_| kept.books.add(any_event(&mut random)));
            kept.end_frame();
        }
    }
}

#[test]
fn buffers_of_ever_new_sizes_make_few_groups_and_leave_nothing_behind() {
    let mut kept = Kept::default();
    for name in 1..=20_000 {
        kept.books.add(Event::Sized { object: object(Class::Buffer, name), site: SITE, bytes: name, is_filled: false });
        kept.books.add(Event::Deleted(object(Class::Buffer, name - 1)));
    }
    assert_eq!((kept.end_frame(), kept.books.alive()), (20_000, 1));
    assert!(kept.groups.len() < 50);
}

#[test]
fn a_frame_has_no_total_while_events_are_late_or_once_one_is_lost() {
    let (mut memory, mut shared, mut totals) = (Memory::new(Source(0), 0), Shared::default(), Vec::new());
    let mut events = Vec::new();
    Event::Sized { object: object(Class::Buffer, 1), site: SITE, bytes: 5, is_filled: false }.append_to(&mut events);
    let records =
        [Record::MemoryBehind(true), Record::Memory(&events), Record::MemoryBehind(false), Record::Memory(&[99])];
    for record in records.into_iter().flat_map(|record| [record, Record::Frame(Frame::default())]) {
        memory.see(&record, &mut shared, &mut |entry| {
            if let Entry::Memory(_, changes) = entry {
                totals.push(changes.total);
            }
        });
    }
    assert_eq!(totals, [None, Some(5), None]);
}

#[cfg(target_os = "linux")]
fn registry(path: &str) -> String {
    std::fs::read_to_string(path).unwrap_or_else(|error| panic!("{path}: {error}; scripts/test installs it"))
}

#[test]
#[cfg(target_os = "linux")]
fn the_formats_of_vulkan_have_the_names_and_sizes_in_its_registry() {
    let text = registry("/usr/share/vulkan/registry/vk.xml");
    let document = roxmltree::Document::parse(&text).unwrap();
    let all = |tag| document.descendants().filter(move |node| node.has_tag_name(tag));
    let numbers = BTreeMap::from_iter(
        all("enum").filter_map(|node| Some((node.attribute("name")?, node.attribute("value")?.parse::<u32>().ok()?))),
    );
    let core = Vec::from_iter(all("format").filter_map(|node| Some((node, *numbers.get(node.attribute("name")?)?))));
    assert_eq!(core.len(), 184);
    for (node, number) in core {
        let (name, ours) = (node.attribute("name").unwrap(), vulkan_formats::name(number));
        assert!(name.starts_with(&format!("VK_FORMAT_{ours}")), "{ours} is {name}");
        let [size, texels] =
            ["blockSize", "texelsPerBlock"].map(|it| node.attribute(it).unwrap().parse::<u64>().unwrap());
        // A copy takes the depth alone.
        if !name.contains("_S8_UINT") || name == "VK_FORMAT_S8_UINT" {
            assert_eq!(vulkan_formats::bytes(number, [120, 120, 1]), Some(14_400 / texels * size), "{name}");
        }
    }
}

#[test]
#[cfg(target_os = "linux")]
fn the_formats_of_opengl_have_the_names_in_its_registry() {
    let text = registry("/usr/share/khronos-api/gl.xml");
    let document = roxmltree::Document::parse(&text).unwrap();
    let mut names = BTreeMap::<u32, Vec<&str>>::new();
    for node in document.descendants().filter(|node| node.has_tag_name("enum")) {
        let number = node.attribute("value").and_then(|value| u32::from_str_radix(value.strip_prefix("0x")?, 16).ok());
        number.into_iter().for_each(|number| names.entry(number).or_default().extend(node.attribute("name")));
    }
    let known = Vec::from_iter((5..0x1_0000).filter(|&format| gl_formats::bytes(format, 0, [4; 3]).is_some()));
    assert!(known.len() > 150);
    for format in known {
        let ours = gl_formats::name(format);
        assert!(names[&format].iter().any(|name| name.contains(&ours)), "{ours} is {:?}", names[&format]);
    }
}
