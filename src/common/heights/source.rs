//! An image as a height map, for as long as it keeps its size, format and tiling.

use std::sync::{
    Arc, LazyLock, Mutex,
    atomic::{AtomicBool, Ordering::Relaxed},
};

use bevy::{prelude::*, render::render_resource::TextureFormat};

use super::{
    HeightEncoding, HeightMap, MapError, Slopes, Tiling, Wrap, live, slopes,
    texels::{Layout, Texels},
};

type LazyMap = LazyLock<Mutex<Arc<HeightMap>>, Box<dyn FnOnce() -> Mutex<Arc<HeightMap>> + Send>>;

pub(crate) struct HeightSource {
    pub image: AssetId<Image>,
    pub size: IVec2,
    pub tiling: Tiling,
    pub wrap: [Wrap; 2],
    pub encoding: HeightEncoding,
    content: Content,
    /// The slopes that were worked out in the background for their first upload, and the revision that they show.
    pub(super) first_slopes: Mutex<Option<(u64, Vec<Slopes>)>>,
    is_measured: AtomicBool,
    pub(super) is_replaced: AtomicBool,
}

enum Content {
    /// The CPU has the heights. Whoever needs them first decodes them.
    Stored(Layout, LazyMap),
    /// The GPU may write the image in any frame, and the CPU does not know what it holds.
    Live(TextureFormat),
}

impl HeightSource {
    pub(super) fn new(
        id: AssetId<Image>,
        image: &Image,
        (tiling, wrap): (Tiling, [Wrap; 2]),
        encoding: HeightEncoding,
    ) -> Result<Self, MapError> {
        let content = match live::format(image)? {
            Some(format) if encoding != HeightEncoding::Plain => {
                return Err(MapError::NotRgb(format));
            }
            Some(format) => Content::Live(format),
            None => {
                let texels = Texels::new(image, wrap, encoding)?.to_owned();
                let layout = texels.layout;
                let decode = move || Mutex::new(Arc::new(HeightMap::new(&texels)));
                Content::Stored(layout, LazyLock::new(Box::new(decode)))
            }
        };
        Ok(Self {
            image: id,
            size: image.size().as_ivec2(),
            tiling,
            wrap,
            encoding,
            content,
            first_slopes: default(),
            is_measured: default(),
            is_replaced: default(),
        })
    }

    pub fn is_live(&self) -> bool {
        matches!(self.content, Content::Live(_))
    }

    fn stored(&self) -> Option<&Mutex<Arc<HeightMap>>> {
        match &self.content {
            Content::Stored(_, map) => Some(map),
            Content::Live(_) => None,
        }
    }

    /// Returns the heights as they are now, or `None` if it is live. An edit has to copy a map that is still held.
    pub fn current(&self) -> Option<Arc<HeightMap>> {
        Some(self.stored()?.lock().unwrap().clone())
    }

    /// Does what [`Self::current`] does, with a map that can be surveyed.
    pub fn measured(&self) -> Option<Arc<HeightMap>> {
        let mut map = self.stored()?.lock().unwrap();
        if !self.is_measured.load(Relaxed) {
            Arc::make_mut(&mut map).build_pyramid();
            self.is_measured.store(true, Relaxed);
        }
        Some(map.clone())
    }

    /// Whether [`Self::measured`] returns at once.
    pub fn is_measured(&self) -> bool {
        self.is_live() || self.is_measured.load(Relaxed)
    }

    /// Does now what first use would do.
    pub fn prepare(&self, with_slopes: bool) {
        if let Some(map) = self
            .current()
            .filter(|_| with_slopes && !self.is_measured())
        {
            *self.first_slopes.lock().unwrap() = Some((
                map.revision,
                slopes::under(&map, &[map.whole()], self.tiling),
            ));
        }
        self.measured();
    }

    /// Returns bounds on its values.
    pub fn range(&self) -> Vec2 {
        match (&self.content, self.measured()) {
            (_, Some(map)) => map.range(),
            (Content::Live(format), _) if live::is_signed(*format) => vec2(-1.0, 1.0),
            _ => Vec2::Y,
        }
    }

    /// Whether its image is gone, or has changed in a way that it cannot follow.
    pub fn is_replaced(&self) -> bool {
        self.is_replaced.load(Relaxed)
    }

    /// Takes up a change to the image, and returns the areas that it has changed. `None` if it cannot follow.
    /// Without an `area`, the change is searched for.
    pub(super) fn follow(
        &self,
        image: &Image,
        wrap: [Wrap; 2],
        area: Option<IRect>,
    ) -> Option<Vec<IRect>> {
        let is_alike = (self.size, self.wrap) == (image.size().as_ivec2(), wrap);
        match (
            &self.content,
            live::format(image).ok().filter(|_| is_alike)?,
        ) {
            (Content::Live(old), Some(new)) if *old == new => Some(Vec::new()),
            (Content::Stored(layout, map), None) => {
                let texels = Texels::new(image, wrap, self.encoding)
                    .ok()
                    .filter(|texels| texels.layout == *layout)?;
                let mut map = map.lock().unwrap();
                let areas = area.map_or_else(|| map.differences(&texels), |area| vec![area]);
                let follow = |area| Arc::make_mut(&mut map).follow(&texels, area);
                Some(areas.into_iter().flat_map(follow).collect())
            }
            _ => None,
        }
    }
}

impl PartialEq for HeightSource {
    fn eq(&self, other: &Self) -> bool {
        std::ptr::eq(self, other)
    }
}
