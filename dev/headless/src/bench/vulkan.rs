//! Counts dispatches and the traffic of attachments, by standing between wgpu and the Vulkan driver.
//!
//! wgpu tells nobody what a pass is attached to. Here all passes are seen alike: ours, Bevy's and a peer's.

use std::{
    collections::BTreeMap,
    ffi::{CStr, c_void},
    sync::{Arc, Mutex, RwLock},
};

use ash::vk;
use bevy::render::{
    renderer::{RenderQueue, WgpuWrapper},
    settings::RenderResources,
};
use wgpu::hal::api::Vulkan;

/// The functions of the latest device, which serve all. The driver is unloaded whenever no device is open.
static DRIVER: RwLock<Option<Arc<ash::DeviceFnV1_0>>> = RwLock::new(None);
/// The bytes that each render pass loads, stores and resolves for a pixel.
static PIXEL_BYTES: Mutex<BTreeMap<vk::RenderPass, [i64; 3]>> = Mutex::new(BTreeMap::new());
static COUNTS: Mutex<[i64; 4]> = Mutex::new([0; 4]);

/// The dispatches so far, and the bytes that were loaded, stored and resolved.
pub(super) fn counts() -> [i64; 4] {
    *COUNTS.lock().unwrap()
}

/// The same Vulkan device once more, with its commands counted. `None` on another back end.
pub(super) fn with_counters(plain: &RenderResources) -> Option<RenderResources> {
    let RenderResources(device, _, _, adapter, _) = plain;
    let descriptor = wgpu::DeviceDescriptor {
        required_features: device.features(),
        required_limits: device.limits(),
        // SAFETY: Bevy has made the same device with these features.
        experimental_features: unsafe { wgpu::ExperimentalFeatures::enabled() },
        ..Default::default()
    };
    // SAFETY: The new device has the adapter, queue, extensions and features of the plain one. That one
    // is no longer used, and lives until the callback drops it.
    let (device, queue) = unsafe {
        let raw = device.wgpu_device().as_hal::<Vulkan>()?;
        *DRIVER.write().unwrap() = Some(Arc::new(raw.raw_device().fp_v1_0().clone()));
        let (instance, handle) = (
            raw.shared_instance().raw_instance(),
            raw.raw_device().handle(),
        );
        let load = |name: &CStr| {
            let drivers = instance.get_device_proc_addr(handle, name.as_ptr());
            counting(name).unwrap_or(drivers.map_or(std::ptr::null(), |own| own as _))
        };
        let owner = plain.clone();
        let opened = adapter.as_hal::<Vulkan>()?.device_from_raw(
            ash::Device::load_with(load, handle),
            Some(Box::new(|| drop(owner))),
            raw.enabled_device_extensions(),
            descriptor.required_features,
            &descriptor.required_limits,
            &descriptor.memory_hints,
            raw.queue_family_index(),
            raw.queue_index(),
        );
        adapter
            .create_device_from_hal(opened.ok()?, &descriptor)
            .ok()?
    };
    let mut counted = plain.clone();
    (counted.0, counted.1) = (
        device.into(),
        RenderQueue(Arc::new(WgpuWrapper::new(queue))),
    );
    Some(counted)
}

fn driver() -> Arc<ash::DeviceFnV1_0> {
    DRIVER.read().unwrap().clone().expect("a device is open")
}

/// Our function in the place of the driver's, if there is one of this name.
fn counting(name: &CStr) -> Option<*const c_void> {
    Some(match name.to_bytes() {
        b"vkCreateRenderPass" => create_render_pass as vk::PFN_vkCreateRenderPass as _,
        b"vkCmdBeginRenderPass" => begin_render_pass as vk::PFN_vkCmdBeginRenderPass as _,
        b"vkCmdDispatch" => dispatch as vk::PFN_vkCmdDispatch as _,
        b"vkCmdDispatchIndirect" => dispatch_indirect as vk::PFN_vkCmdDispatchIndirect as _,
        _ => return None,
    })
}

unsafe extern "system" fn create_render_pass(
    device: vk::Device,
    info: *const vk::RenderPassCreateInfo,
    allocator: *const vk::AllocationCallbacks,
    pass: *mut vk::RenderPass,
) -> vk::Result {
    // SAFETY: wgpu passes what the driver's function requires.
    unsafe {
        let result = (driver().create_render_pass)(device, info, allocator, pass);
        let count = (*info).attachment_count as usize;
        let attachments = std::slice::from_raw_parts((*info).p_attachments, count);
        (PIXEL_BYTES.lock().unwrap()).insert(*pass, pixel_bytes(attachments));
        result
    }
}

unsafe extern "system" fn begin_render_pass(
    commands: vk::CommandBuffer,
    info: *const vk::RenderPassBeginInfo,
    contents: vk::SubpassContents,
) {
    // SAFETY: wgpu passes what the driver's function requires.
    let begun = unsafe {
        (driver().cmd_begin_render_pass)(commands, info, contents);
        &*info
    };
    let pixels = i64::from(begun.render_area.extent.width * begun.render_area.extent.height);
    let bytes = PIXEL_BYTES.lock().unwrap()[&begun.render_pass];
    for (count, bytes) in COUNTS.lock().unwrap()[1..].iter_mut().zip(bytes) {
        *count += pixels * bytes;
    }
}

unsafe extern "system" fn dispatch(commands: vk::CommandBuffer, x: u32, y: u32, z: u32) {
    COUNTS.lock().unwrap()[0] += 1;
    // SAFETY: wgpu passes what the driver's function requires.
    unsafe { (driver().cmd_dispatch)(commands, x, y, z) }
}

unsafe extern "system" fn dispatch_indirect(
    commands: vk::CommandBuffer,
    buffer: vk::Buffer,
    offset: vk::DeviceSize,
) {
    COUNTS.lock().unwrap()[0] += 1;
    // SAFETY: wgpu passes what the driver's function requires.
    unsafe { (driver().cmd_dispatch_indirect)(commands, buffer, offset) }
}

/// The bytes that are loaded, stored and resolved, without compression. A resolve counts what it writes.
fn pixel_bytes(attachments: &[vk::AttachmentDescription]) -> [i64; 3] {
    let samples = |attachment: &vk::AttachmentDescription| i64::from(attachment.samples.as_raw());
    let most_samples = attachments.iter().map(samples).max();
    let [mut loaded, mut stored, mut resolved] = [0; 3];
    for attachment in attachments {
        let bytes = samples(attachment) * texel_bytes(attachment.format);
        if Some(samples(attachment)) < most_samples {
            resolved += bytes;
        } else {
            loaded += bytes * i64::from(attachment.load_op == vk::AttachmentLoadOp::LOAD);
            stored += bytes * i64::from(attachment.store_op == vk::AttachmentStoreOp::STORE);
        }
    }
    [loaded, stored, resolved]
}

/// A format's name has the bits of each channel, as in `R16G16_SFLOAT`.
fn texel_bytes(format: vk::Format) -> i64 {
    let name = format!("{format:?}");
    let channels = name.split("_PACK").next().unwrap_or_default();
    let bits = channels.split(|letter: char| !letter.is_ascii_digit());
    bits.filter_map(|bits| bits.parse::<i64>().ok())
        .sum::<i64>()
        / 8
}

#[cfg(test)]
mod tests {
    use bevy::{camera::Hdr, prelude::*};

    use crate::bench::{Cost, Scene};

    #[test]
    fn a_frames_traffic_and_triangles_are_those_of_its_targets_and_meshes() {
        let mut scene = Scene::new(uvec2(40, 25), |_| {});
        scene.on_camera((Hdr, Msaa::Off));
        scene.add_objects(4, Cuboid::default().into());
        let mut scene = scene.ready("counted");
        let single = Cost::of_frame(&mut scene);
        assert_eq!(single.triangles, Some(2 + 4 * 12));
        assert!(single.commands.unwrap()[0] > 0);

        scene.on_camera(Msaa::Sample4);
        let added = Cost::of_frame(&mut scene.ready("counted")).added_to(&single);
        // The opaque pass has three more samples of 8 bytes of colour and 4 of depth, and one resolve.
        assert_eq!(added.commands, Some([0, 0, 1000 * 3 * 12, 1000 * 8]));
    }
}
