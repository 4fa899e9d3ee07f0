//! Makes a cube map from six images, or from one that holds all six.

use bevy::{
    asset::{AssetEventSystems, AssetHandleProvider},
    ecs::system::SystemParam,
    prelude::*,
    render::render_resource::{TextureFormat, TextureSampleType, TextureViewDimension},
};

use crate::assembly::{Assembler, NotAPicture, Part, Square, blank, check_texture};
use crate::common::usage::InUse;

/// Makes cube maps with mips, for a `Skybox`, a `GeneratedEnvironmentMapLight` or
/// [`CubeMapped`](super::CubeMapped).
///
/// The faces are square, and in the order +X, -X, +Y, -Y, +Z, -Z. They need not have loaded yet, and
/// the cube map follows them when they change.
///
/// ```
/// # use bevy::{core_pipeline::Skybox, prelude::*};
/// # use bevy_shadecraft::prelude::*;
/// fn spawn(mut commands: Commands, assets: Res<AssetServer>, mut cube_maps: CubeMaps) {
///     let sky = cube_maps.from_strip(assets.load("sky.png"));
///     let skybox = Skybox { image: Some(sky), brightness: 1000.0, ..default() };
///     commands.spawn((Camera3d::default(), skybox));
/// }
/// ```
#[derive(SystemParam)]
pub struct CubeMaps<'w, 's> {
    commands: Commands<'w, 's>,
    handles: Local<'s, ImageHandles>,
}

/// Leaves `Assets<Image>` to the game's system.
struct ImageHandles(AssetHandleProvider);

impl FromWorld for ImageHandles {
    fn from_world(world: &mut World) -> Self {
        Self(world.resource::<Assets<Image>>().get_handle_provider())
    }
}

/// Cube maps whose sources are loading.
#[derive(Resource, Default)]
struct Waiting(Vec<(Handle<Image>, Vec<Handle<Image>>)>);

#[derive(Debug, thiserror::Error)]
pub(in crate::surface) enum CubeError {
    #[error(transparent)]
    Format(#[from] NotAPicture),
    #[error("an image of {0} texels is not six square faces in a row, a column or layers")]
    NotAStrip(UVec3),
    #[error("a face of {0} texels is not square")]
    NotSquare(UVec2),
    #[error("an image has gone")]
    Missing,
}

impl CubeMaps<'_, '_> {
    /// Makes a cube map from six images. They may differ in size.
    pub fn from_faces(&mut self, faces: [Handle<Image>; 6]) -> Handle<Image> {
        self.request(faces.into())
    }

    /// Makes a cube map from one image with the faces in a column, in a row, or in six layers.
    pub fn from_strip(&mut self, strip: Handle<Image>) -> Handle<Image> {
        self.request(vec![strip])
    }

    fn request(&mut self, sources: Vec<Handle<Image>>) -> Handle<Image> {
        // The cube is empty until it is whole: Bevy sizes a generated environment map by the first image it sees.
        let cube = self.handles.0.reserve_handle().typed();
        let request = (cube.clone(), sources);
        self.commands.queue(|world: &mut World| {
            // A server has no use for it.
            if let Some(mut waiting) = world.get_resource_mut::<Waiting>() {
                waiting.0.push(request);
                world.resource_mut::<InUse>().add::<CubeMaps>();
            }
        });
        cube
    }
}

pub(super) fn plugin(app: &mut App) {
    app.init_resource::<Waiting>().add_systems(
        PostUpdate,
        assemble_loaded
            .run_if(|waiting: Res<Waiting>| !waiting.0.is_empty())
            .before(AssetEventSystems),
    );
}

fn assemble_loaded(
    mut waiting: ResMut<Waiting>,
    mut assembler: Assembler,
    assets: Res<AssetServer>,
) {
    waiting.0.retain(|(cube, sources)| {
        let is_ready = sources.iter().all(|image| assembler.images.contains(image));
        if is_ready && let Err(error) = assemble(cube, sources, &mut assembler) {
            let name = sources[0]
                .path()
                .map_or("an image".into(), ToString::to_string);
            warn!("No cube map can be made from {name}: {error}");
        }
        // The asset server reports its own failures.
        !is_ready
            && !sources
                .iter()
                .any(|source| assets.load_state(source).is_failed())
    });
}

/// Whether an image can be used as it is.
pub(in crate::surface) fn is_finished(image: &Image) -> bool {
    let texture = &image.texture_descriptor;
    let view = image.texture_view_descriptor.as_ref();
    view.and_then(|view| view.dimension) == Some(TextureViewDimension::Cube)
        && texture.format.sample_type(None, None)
            == Some(TextureSampleType::Float { filterable: true })
        && (texture.mip_level_count > 1 || texture.size.width == 1)
}

/// Makes `cube` from six sources, or from one.
pub(in crate::surface) fn assemble(
    cube: &Handle<Image>,
    sources: &[Handle<Image>],
    assembler: &mut Assembler,
) -> Result<(), CubeError> {
    let (mut side, mut format) = (1, TextureFormat::Rgba8UnormSrgb);
    let mut parts = Vec::new();
    for source in sources {
        let image = assembler.images.get(source).ok_or(CubeError::Missing)?;
        check_texture(&image.texture_descriptor)?;
        let size = image.size();
        if sources.len() == 1 {
            let layers = image.texture_descriptor.size.depth_or_array_layers;
            parts.extend(split(source, size.extend(layers))?);
        } else if size.x == size.y {
            parts.push(Part::whole(source));
        } else {
            return Err(CubeError::NotSquare(size));
        }
        side = side.max(size.min_element());
        if !image.texture_descriptor.format.is_srgb() {
            format = TextureFormat::Rgba16Float;
        }
    }
    // Bevy panics when it is to make an environment map of any other size.
    let side = side.next_power_of_two().min(8192);
    let image = blank(uvec3(side, side, 6), format, TextureViewDimension::Cube);
    (assembler.images.insert(cube, image)).map_err(|_| CubeError::Missing)?;
    let corner = UVec2::ZERO;
    let faces = (0..).map(|layer| Square {
        layer,
        corner,
        side,
    });
    assembler.fill(cube, faces.zip(parts).collect());
    Ok(())
}

fn split(strip: &Handle<Image>, size: UVec3) -> Result<[Part; 6], CubeError> {
    let face = size.xy().min_element().max(1);
    let counts = size / uvec3(face, face, 1);
    if counts * uvec3(face, face, 1) != size
        || counts.max_element() != 6
        || counts.element_product() != 6
    {
        return Err(CubeError::NotAStrip(size));
    }
    Ok(std::array::from_fn(|index| {
        let place = (index as u32 % counts).as_vec3();
        let corner = |offset: f32| (place.xy() + offset) / counts.xy().as_vec2();
        Part {
            source: strip.clone(),
            layer: place.z as u32,
            area: Rect::from_corners(corner(0.0), corner(1.0)),
        }
    }))
}
