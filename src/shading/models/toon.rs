//! Cel shading.

use std::{fmt::Display, hash::BuildHasher};

use bevy::{
    ecs::{
        change_detection::Tick,
        system::{SystemChangeTick, SystemParam},
    },
    platform::{collections::HashMap, hash::FixedHasher},
    prelude::*,
    render::render_resource::{TextureDimension, TextureSampleType},
};

use super::{
    matcap::cube_of,
    ramp::{Step, ramp_steps},
};
use crate::{
    common::checked::{Check, Repairs},
    shading::{
        extension::{Model, SurfaceExtension},
        merge::SurfaceComponent,
    },
};

/// Lights a mesh in flat bands, with a stepped highlight and a rim light, as a cartoon is painted.
///
/// It takes all of the scene's lights and shadows, and shades unlit materials too. Borders are one pixel soft at any distance.
///
/// ```
/// # use bevy::prelude::*;
/// # use bevy_shadecraft::prelude::*;
/// # fn spawn(mut commands: Commands, knight: Entity) {
/// commands.entity(knight).insert(ToonShading { bands: 3, ..default() });
/// # }
/// ```
#[derive(Component, Reflect, Clone, Debug, PartialEq)]
#[reflect(Component, Default)]
#[type_path = "bevy_shadecraft"]
pub struct ToonShading {
    /// How many tones there are, from 2 to 8, counting the shade and the full light. Default 2.
    pub bands: u32,
    /// The cosine to the light at which the shade ends, from -1 to 1. Nearer to 0 than the default of 0.15,
    /// shadow maps fray that border on a coarse mesh.
    pub threshold: f32,
    /// What a light gives to the side that it does not reach, as a share of its light. It tints the base
    /// colour. The default is a cool grey.
    pub shade: Color,
    /// The most that suns give to the shade, as a multiple of the ambient light there. It keeps rooms and
    /// nights dark, and may be infinite. Default 0.9.
    pub shade_limit: f32,
    /// Takes the place of the base colour in the shade. It is laid out as the base colour is. Default none.
    pub shade_texture: Option<Handle<Image>>,
    /// Its red channel moves the threshold: white stays lit for longer, black falls into shade sooner, and one
    /// half changes nothing. Load it with `is_srgb: false`. Default none.
    pub shift_map: Option<Handle<Image>>,
    /// How far white and black in that map move the threshold, from 0 to 2. Default 1.
    pub shift_scale: f32,
    /// A picture of a ball, whose light is added where the surface is turned as that ball's is. It must keep
    /// its data in the main world. Default none.
    pub matcap: Option<Handle<Image>>,
    /// Whether lamps light in pools of flat tones. If not, they fade smoothly. Default on.
    pub lamp_pools: bool,
    /// Shows the base colour as it is on the lit side, and times `shade` on the other, however strong the
    /// light and whatever its colour. Default off.
    pub exact_color: bool,
    /// Replaces `bands`, `threshold` and `shade`. Its middle row is the light from facing away, on the left, to facing
    /// the light, on the right. It must keep its data in the main world. Default none.
    pub ramp: Option<Handle<Image>>,
    /// How much wider than a pixel the borders are, from 0 to 1. Default 0.
    pub softness: f32,
    /// Added where a light is mirrored in a round and glossy surface, as a share of that light. Default linear 0.35.
    pub highlight: Color,
    /// The highlight's radius: how far the normal may turn, from 0 to 90 degrees. Default 9.
    pub highlight_angle: f32,
    /// Added along the lit outline of round shapes that are not quite rough, as a share of the light. Default linear 0.2.
    pub rim: Color,
    /// The share of a ball's radius that the rim covers, from 0 to 1. Default 0.08.
    pub rim_width: f32,
}

impl Default for ToonShading {
    fn default() -> Self {
        Self {
            bands: 2,
            shade: Color::linear_rgb(0.26, 0.24, 0.38),
            threshold: 0.15,
            shade_limit: 0.9,
            shade_texture: None,
            shift_map: None,
            shift_scale: 1.0,
            matcap: None,
            lamp_pools: true,
            exact_color: false,
            ramp: None,
            softness: 0.0,
            highlight: Color::linear_rgb(0.35, 0.35, 0.35),
            highlight_angle: 9.0,
            rim: Color::linear_rgb(0.2, 0.2, 0.2),
            rim_width: 0.08,
        }
    }
}

impl Check for ToonShading {
    fn check(&mut self, repairs: &mut Repairs) {
        repairs.number("bands", &mut self.bands, 2..=8, 2);
        repairs.color("shade", &mut self.shade);
        repairs.number("threshold", &mut self.threshold, -1.0..=1.0, 0.15);
        repairs.number(
            "shade_limit",
            &mut self.shade_limit,
            0.0..=f32::INFINITY,
            0.9,
        );
        repairs.number("shift_scale", &mut self.shift_scale, 0.0..=2.0, 1.0);
        repairs.number("softness", &mut self.softness, 0.0..=1.0, 0.0);
        repairs.color("highlight", &mut self.highlight);
        repairs.number(
            "highlight_angle",
            &mut self.highlight_angle,
            0.0..=90.0,
            9.0,
        );
        repairs.color("rim", &mut self.rim);
        repairs.number("rim_width", &mut self.rim_width, 0.0..=1.0, 0.08);
    }
}

/// Reads the images of a `ToonShading`, once in a frame for all the meshes that share one.
#[derive(SystemParam)]
pub(crate) struct ToonImages<'w, 's> {
    images: ResMut<'w, Assets<Image>>,
    ticks: SystemChangeTick,
    ramp: Local<'s, Option<((AssetId<Image>, Tick), (Vec3, Vec<Step>))>>,
    /// For each matcap: when it was last read, the hash of its texels, and its cube map.
    cubes: Local<'s, HashMap<AssetId<Image>, (Tick, u64, AssetId<Image>)>>,
}

impl ToonImages<'_, '_> {
    fn ramp(&mut self, ramp: &Handle<Image>, mesh: &dyn Display) -> Option<(Vec3, Vec<Step>)> {
        let key = (ramp.id(), self.ticks.this_run());
        if self.ramp.as_ref().is_none_or(|(last, _)| *last != key) {
            let steps = ramp_steps(self.images.get(ramp)?).inspect_err(|error| {
                warn_once!("ToonShading on {mesh} cannot read its ramp: {error}")
            });
            *self.ramp = Some((key, steps.ok()?));
        }
        self.ramp.as_ref().map(|(_, steps)| steps.clone())
    }

    fn matcap(&mut self, matcap: &Handle<Image>, mesh: &dyn Display) -> Option<Handle<Image>> {
        let (image, now) = (self.images.get(matcap)?, self.ticks.this_run());
        let known = self.cubes.get(&matcap.id()).copied();
        let hash = match known {
            Some((checked, hash, _)) if checked == now => hash,
            _ => FixedHasher.hash_one(&image.data),
        };
        let known = known.filter(|(_, old, _)| *old == hash);
        let cube = match known.and_then(|(.., cube)| self.images.get_strong_handle(cube)) {
            Some(cube) => cube,
            None => {
                let cube = cube_of(self.images.get(matcap)?).inspect_err(|error| {
                    warn_once!("ToonShading on {mesh} cannot read its matcap: {error}")
                });
                self.cubes
                    .retain(|_, (.., cube)| self.images.contains(*cube));
                self.images.add(cube.ok()?)
            }
        };
        self.cubes.insert(matcap.id(), (now, hash, cube.id()));
        Some(cube)
    }

    /// Returns the image once it has loaded, if a material can read it.
    fn map(&self, map: &Option<Handle<Image>>, mesh: &dyn Display) -> Option<Handle<Image>> {
        let image = &self.images.get(map.as_ref()?)?.texture_descriptor;
        let is_fit = image.dimension == TextureDimension::D2
            && image.size.depth_or_array_layers == 1
            && image.format.sample_type(None, None)
                == Some(TextureSampleType::Float { filterable: true });
        if !is_fit {
            warn_once!(
                "A map of ToonShading on {mesh} is left out. It must be a 2D image that can be filtered"
            );
        }
        map.clone().filter(|_| is_fit)
    }
}

/// The parameter that is `MAPS` in `toon_tones.wgsl`.
const MAPS: usize = 4;

impl SurfaceComponent for ToonShading {
    type Param = ToonImages<'static, 'static>;

    fn apply(&self, surface: &mut SurfaceExtension, images: &mut ToonImages, mesh: &dyn Display) {
        let ramp = self.ramp.as_ref().and_then(|ramp| images.ramp(ramp, mesh));
        // A shadow takes away all bands. Of a ramp it takes the right half, or the last step if that is further left.
        let last_step = ramp.as_ref().and_then(|(_, steps)| steps.last());
        let first_lit = last_step.map_or(-1.0, |last| last.start.midpoint(last.end).min(0.0));
        let (shade, steps) = ramp.unwrap_or_else(|| self.band_steps());
        let rgb = |color: Color| color.to_linear().to_vec3();
        // On a ball, the cosine to the eye is this at the rim's inner border.
        let rim_cosine = (1.0 - (1.0 - self.rim_width).powi(2)).sqrt();
        let shade_limit = if self.shade_limit.is_finite() {
            self.shade_limit
        } else {
            -1.0
        };
        let mut parameters = vec![
            shade.extend(steps.len() as f32),
            (rgb(self.highlight) * f32::from(self.highlight_angle > 0.0))
                .extend(self.highlight_angle.to_radians().cos()),
            (rgb(self.rim) * f32::from(self.rim_width > 0.0)).extend(rim_cosine),
            vec4(
                self.softness,
                shade_limit,
                self.lamp_pools.into(),
                self.exact_color.into(),
            ),
            vec4(-1.0, -1.0, self.shift_scale, 0.0),
        ];
        for Step { start, end, rise } in steps {
            let middle = start.midpoint(end);
            parameters.extend([
                rise.extend(0.0),
                vec4(middle, end - start, (middle >= first_lit).into(), 0.0),
            ]);
        }
        let maps = [&self.shade_texture, &self.shift_map]
            .into_iter()
            .enumerate();
        surface.model = Some(Model {
            defs: &["TOON_SHADING", "MODEL_TAKES_DERIVATIVES"],
            parameters,
            maps: (maps.filter_map(|(lane, map)| Some((images.map(map, mesh)?, [MAPS, lane]))))
                .collect(),
            matcap: self
                .matcap
                .as_ref()
                .and_then(|matcap| images.matcap(matcap, mesh)),
        });
    }

    fn images(&self) -> impl IntoIterator<Item = &Handle<Image>> {
        [
            &self.ramp,
            &self.shade_texture,
            &self.shift_map,
            &self.matcap,
        ]
        .into_iter()
        .flatten()
    }
}

impl ToonShading {
    /// The darkest tone, and the steps up from it. Each softens toward the light.
    fn band_steps(&self) -> (Vec3, Vec<Step>) {
        let (shade, count) = (self.shade.to_linear().to_vec3(), (self.bands - 1) as f32);
        let spacing = (1.0 - self.threshold) / count;
        let step = |index| {
            let start = self.threshold + spacing * index as f32;
            Step {
                start,
                end: start + spacing * self.softness,
                rise: (1.0 - shade) / count,
            }
        };
        (shade, (0..self.bands - 1).map(step).collect())
    }
}
