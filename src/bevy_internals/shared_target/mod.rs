//! Lets a camera that an effect has turned to HDR share its target as it did before.
//!
//! In Bevy, cameras with the same target, format and MSAA are *peers*: they draw in turn into one
//! shared texture. HDR gives a camera another texture. So such a camera is laid over what its earlier
//! peers have drawn, and its picture is copied back for the later ones.

mod glass;
mod passes;

use bevy::{
    camera::{CameraMainTextureUsages, CompositingSpace, Hdr, MsaaWriteback},
    core_pipeline::{Core3d, Core3dSystems, upscaling::upscaling},
    ecs::query::QueryData,
    platform::collections::{HashMap, HashSet},
    prelude::*,
    render::{
        Extract, Render, RenderApp, RenderSystems,
        camera::{ExtractedCamera, SortedCameras, sort_cameras},
        render_resource::{TextureFormat, TextureUsages, TextureView},
        renderer::RenderDevice,
        sync_world::{MainEntity, MainEntityHashSet},
        texture::TextureCache,
        view::{ExtractedView, ViewTarget},
    },
};

use crate::{
    bevy_internals::order::{AfterTonemapping, AfterTransparency, BeforeGlass, BeforeLighting},
    common::{
        camera::AutoInserted, fullscreen::screen_texture, per_device, screen::viewport,
        usage::is_any_in_use,
    },
};

/// Bevy shares main textures only among cameras that ask for the same usages. This one keeps the
/// cameras that we have turned to HDR out of the texture of the game's own HDR cameras.
const OWN_TEXTURE: TextureUsages = TextureUsages::COPY_DST;

#[derive(Resource, Default, Deref, DerefMut)]
pub(super) struct CamerasWithAddedHdr(MainEntityHashSet);

/// Marks a view that shares its target with other cameras.
#[derive(Component)]
pub(crate) struct SharedTarget {
    /// `None` if the view draws straight into the shared texture.
    shared: Option<SharedTexture>,
    has_earlier_peer: bool,
    has_later_peer: bool,
    /// The earlier peers whose viewports overlap this one.
    beneath: Vec<Entity>,
    /// Whether the view draws over the shared picture, and does not clear it. The main pass finds out.
    draws_over: bool,
}

/// Marks a view for which [`SharedTarget::drawn_over`] is wanted, even if it has no texture of its own.
#[derive(Component, Default)]
pub(crate) struct LooksBeneath;

#[derive(Clone)]
enum SharedTexture {
    /// The main texture of this peer.
    OfPeer(Entity),
    /// All peers have been turned to HDR.
    Own(TextureView),
}

#[derive(QueryData)]
struct Sharer {
    entity: Entity,
    main_entity: &'static MainEntity,
    camera: &'static ExtractedCamera,
    view: &'static ExtractedView,
    target: &'static ViewTarget,
    usages: &'static CameraMainTextureUsages,
    msaa: &'static Msaa,
}

impl SharedTarget {
    /// Whether the view draws over its peers' picture, with alpha counting how much of it is covered.
    /// The rest is taken out before tonemapping and put back after, so that it is not tonemapped twice.
    pub fn is_layer(&self) -> bool {
        self.may_be_layer() && self.draws_over
    }

    /// The earlier views whose picture this one draws over.
    pub fn drawn_over(&self) -> &[Entity] {
        if self.draws_over { &self.beneath } else { &[] }
    }

    /// What is known of [`Self::is_layer`] before the main pass.
    fn may_be_layer(&self) -> bool {
        self.shared.is_some() && !self.beneath.is_empty()
    }
}

pub(super) fn plugin(app: &mut App) {
    app.add_plugins(per_device::<SharedTarget>)
        .sub_app_mut(RenderApp)
        .init_resource::<CamerasWithAddedHdr>()
        .add_systems(ExtractSchedule, extract_added_hdr.run_if(is_any_in_use))
        .add_systems(
            Render,
            (
                keep_place_among_peers
                    .after(sort_cameras)
                    .in_set(RenderSystems::CreateViews),
                find_peers.in_set(RenderSystems::PrepareResources),
                glass::prepare_textures.in_set(RenderSystems::PrepareResourcesFlush),
            )
                .run_if(is_any_in_use),
        )
        .add_systems(
            Core3d,
            (
                passes::begin
                    .run_if(any_with_component::<SharedTarget>)
                    .in_set(Core3dSystems::MainPass)
                    .before(BeforeLighting),
                glass::draw_background.in_set(BeforeGlass::Background),
                passes::remove_backdrop.in_set(AfterTransparency::Backdrop),
                passes::add_backdrop.in_set(AfterTonemapping::Backdrop),
                // Bevy's UI is drawn just before `upscaling`.
                passes::hand_on.after(upscaling),
            )
                .run_if(is_any_in_use),
        );
}

fn extract_added_hdr(
    mut extracted: ResMut<CamerasWithAddedHdr>,
    cameras: Extract<Query<Entity, With<AutoInserted<Hdr>>>>,
) {
    extracted.clear();
    extracted.extend(cameras.iter().map(MainEntity::from));
}

/// Bevy counts the HDR cameras on a target apart from the others. That count decides whether a camera
/// is blended onto the target and whether MSAA keeps the earlier picture, so it is put back.
fn keep_place_among_peers(
    added_hdr: Res<CamerasWithAddedHdr>,
    sorted: Res<SortedCameras>,
    mut cameras: Query<(
        &MainEntity,
        &mut ExtractedCamera,
        &mut CameraMainTextureUsages,
        &Msaa,
    )>,
) {
    let (mut counts, mut drawn) = (HashMap::new(), HashSet::new());
    for sorted in &sorted.0 {
        let Ok((entity, mut camera, mut usages, &msaa)) = cameras.get_mut(sorted.entity) else {
            continue;
        };
        let has_added_hdr = added_hdr.contains(entity);
        let kind = (&sorted.target, sorted.hdr && !has_added_hdr);
        let is_first_peer = drawn.insert((kind, msaa));
        if has_added_hdr {
            usages.0 |= OWN_TEXTURE;
            // After a camera with other MSAA, Bevy would keep the last frame in place of clearing it.
            let clears = !matches!(camera.clear_color, ClearColorConfig::None);
            if is_first_peer && clears && camera.msaa_writeback == MsaaWriteback::Auto {
                camera.msaa_writeback = MsaaWriteback::Off;
            }
        }
        let count = counts.entry(kind).or_insert(0);
        camera.sorted_camera_index_for_target = *count;
        *count += 1;
    }
}

fn find_peers(
    mut commands: Commands,
    (added_hdr, sorted): (Res<CamerasWithAddedHdr>, Res<SortedCameras>),
    cameras: Query<Sharer>,
    outdated: Query<Entity, With<SharedTarget>>,
    mut textures: ResMut<TextureCache>,
    device: Res<RenderDevice>,
) {
    for view in &outdated {
        commands.entity(view).remove::<SharedTarget>();
    }
    let mut groups: HashMap<_, Vec<_>> = HashMap::new();
    for sharer in cameras.iter_many(sorted.0.iter().map(|camera| camera.entity)) {
        // A camera without HDR draws in its target's format, which may be that of HDR.
        let has_own_format = sharer.camera.hdr
            && !added_hdr.contains(sharer.main_entity)
            && sharer.target.out_texture_view_format() != Some(TextureFormat::Rgba16Float);
        let is_srgb = sharer.camera.compositing_space == Some(CompositingSpace::Srgb);
        let key = (
            &sharer.camera.target,
            (has_own_format, is_srgb && !has_own_format),
            (sharer.usages.0 | OWN_TEXTURE, sharer.msaa),
        );
        groups.entry(key).or_default().push(sharer);
    }

    for peers in groups.values().filter(|peers| peers.len() > 1) {
        let shared = match peers
            .iter()
            .find(|peer| !added_hdr.contains(peer.main_entity))
        {
            Some(peer) => SharedTexture::OfPeer(peer.entity),
            None => {
                let like = peers[0].target.main_texture();
                let size = uvec2(like.width(), like.height());
                let usage = TextureUsages::RENDER_ATTACHMENT;
                let descriptor = screen_texture("shared_target", size, like.format(), usage);
                SharedTexture::Own(textures.get(&device, descriptor).default_view)
            }
        };
        for (place, peer) in peers.iter().enumerate() {
            let beneath = (peers[..place].iter()).filter(|other| {
                !viewport(other.view)
                    .intersect(viewport(peer.view))
                    .is_empty()
            });
            commands.entity(peer.entity).insert(SharedTarget {
                shared: added_hdr.contains(peer.main_entity).then(|| shared.clone()),
                has_earlier_peer: place > 0,
                has_later_peer: place + 1 < peers.len(),
                beneath: beneath.map(|other| other.entity).collect(),
                draws_over: false,
            });
        }
    }
}
