/* Every config key, declared once. These tables make the WsGpu struct and drive parsing, checking, --set,
 * `gpus show` and the reference page. Defaults are in configs/defaults.cfg.
 *
 *   K(group, name, type, minimum, maximum, unit, help)
 *
 * "cycles" are SM cycles unless the unit says otherwise. A MiB-style suffix is accepted for BYTES. */
#pragma once

#include "hardware/power_keys.h"

// clang-format off
#define WS_GPU_KEYS(K) \
  K(gpu, description, TEXT, 0, 0, "", "What the config describes") \
  K(gpu, arch, COUNT, 30, 999, "", "SM version: 90 for sm_90") \
  K(gpu, validation, TEXT, 0, 0, "", "What the config was checked against: measured, published or unvalidated")

#define WS_GPC_KEYS(K) \
  K(gpc, sizes, LIST, 1, 1024, "SMs", "SMs in each GPC; repeated or trimmed evenly to add up to sm.count") \
  K(gpc, max_cluster, COUNT, 1, 16, "CTAs", "Largest cluster; 1 where there are no clusters") \
  K(gpc, singletons, COUNT, 0, 1024, "SMs", "SMs of the last GPC that take no cluster larger than a pair") \
  K(gpc, sm_to_sm_latency, COUNT, 8, 10000, "cycles", "One way between two SMs of a cluster") \
  K(gpc, merge_window, COUNT, 0, 100000, "cycles", "How long a read in flight takes on reads of its sectors by other SMs; 0 for no merging") \
  K(gpc, merge_limit, COUNT, 1, 1024, "reads", "Reads that one answer can serve") \
  K(gpc, code_cache_size, BYTES, 4096, 1 << 26, "bytes", "Cache for instructions and constants that a GPC's SMs share") \
  K(gpc, constant_fill, BYTES, 128, 4096, "bytes", "What that cache fetches for a constant that misses; a power of two") \
  K(gpc, code_cache_latency, COUNT, 16, 10000, "cycles", "From an SM's miss to a hit in that cache and back")

#define WS_LAUNCH_KEYS(K) \
  K(launch, cold_ns, REAL, 0, 1e6, "ns", "Fixed cost of a lone launch, as a profiler counts it") \
  K(launch, back_to_back_ns, REAL, 0, 1e6, "ns", "Gap between dependent kernels that are already queued") \
  K(launch, drain_latency, COUNT, 0, 100000, "cycles", "The part of either cost that is a fence after the last CTA, during which its writes can finish") \
  K(launch, cta_interval, REAL, 0.01, 10000, "cycles", "Between two CTAs leaving the work distributor") \
  K(launch, cta_latency, COUNT, 8, 100000, "cycles", "From a CTA's end to the start of the one that takes its place, and from a claim for a tile to its answer") \
  K(launch, warp_interval, REAL, 0, 1000, "cycles", "Between two warps being set up in one SM") \
  K(launch, warp_latency, COUNT, 0, 10000, "cycles", "From a warp's set-up to its first instruction") \
  K(launch, exit_latency, COUNT, 0, 10000, "cycles", "From a warp's last instruction to its end") \
  K(launch, code_preload, BYTES, 0, 1 << 24, "bytes", "The start of a kernel that its launch brings into the GPCs' code caches") \
  K(launch, preload_latency, COUNT, 0, 100000, "cycles", "How long a GPC's first instruction waits for that, and its first parameter") \
  K(launch, dispatcher, TEXT, 0, 0, "", "Which SM gets which CTA: a mechanism") \
  K(launch, max_kernels, COUNT, 1, 128, "kernels", "Kernels of different streams that may run at once")

#define WS_SM_KEYS(K) \
  K(sm, count, COUNT, 1, 4096, "SMs", "Streaming multiprocessors") \
  K(sm, clock_mhz, REAL, 10, 20000, "MHz", "Highest SM clock") \
  K(sm, schedulers, COUNT, 1, 16, "", "Sub-cores, each with one warp scheduler") \
  K(sm, scheduler, TEXT, 0, 0, "", "Warp scheduler: a mechanism") \
  K(sm, max_warps, COUNT, 1, 1024, "warps", "Resident warps; at most 64 for each scheduler") \
  K(sm, max_ctas, COUNT, 1, 1024, "CTAs", "Resident CTAs") \
  K(sm, registers, COUNT, 256, 1 << 24, "registers", "32-bit registers") \
  K(sm, register_granule, COUNT, 1, 4096, "registers", "A warp's registers are allocated in multiples of this") \
  K(sm, register_banks, COUNT, 1, 4, "", "Register file banks in a sub-core, each read once a cycle") \
  K(sm, operand_window, COUNT, 0, 64, "cycles", "How far register reads may lag behind issue before a bank conflict costs a slot") \
  K(sm, control_bits, FLAG, 0, 1, "", "Issue from the compiler's control bits where a trace has them; otherwise from a register scoreboard and the latencies below") \
  K(sm, fp32_lanes, REAL, 1, 1024, "lanes", "FP32 results a cycle") \
  K(sm, imad_lanes, REAL, 1, 1024, "lanes", "Those FP32 lanes that also multiply integers") \
  K(sm, fp16_lanes, REAL, 1, 1024, "lanes", "Packed half-precision results a cycle") \
  K(sm, bf16_share, REAL, 0.01, 1, "", "The share of those lanes that can do bf16") \
  K(sm, alu_lanes, REAL, 1, 1024, "lanes", "Integer, logic and compare results a cycle") \
  K(sm, fp64_lanes, REAL, 0.25, 1024, "lanes", "FP64 results a cycle") \
  K(sm, sfu_lanes, REAL, 1, 1024, "lanes", "Transcendental and conversion results a cycle") \
  K(sm, uniform_interval, REAL, 1, 64, "cycles", "Between two uniform instructions of a sub-core") \
  K(sm, branch_interval, REAL, 1, 64, "cycles", "Between two branches of a sub-core") \
  K(sm, alu_latency, COUNT, 1, 1000, "cycles", "Between dependent FP32 or integer instructions") \
  K(sm, fp16_latency, COUNT, 1, 1000, "cycles", "Between dependent half-precision instructions") \
  K(sm, fp64_latency, COUNT, 1, 1000, "cycles", "Between dependent FP64 instructions") \
  K(sm, sfu_latency, COUNT, 1, 1000, "cycles", "Between dependent transcendental instructions") \
  K(sm, uniform_latency, COUNT, 1, 1000, "cycles", "From a uniform instruction to a vector one that uses its result") \
  K(sm, predicate_latency, COUNT, 1, 1000, "cycles", "From a compare to an instruction that it guards") \
  K(sm, special_latency, COUNT, 1, 1000, "cycles", "Reading a special register") \
  K(sm, branch_latency, COUNT, 0, 1000, "cycles", "What a taken branch adds to its stall count") \
  K(sm, divergence_latency, COUNT, 0, 1000, "cycles", "What a branch adds when other lanes go on after it") \
  K(sm, barrier_latency, COUNT, 1, 1000, "cycles", "From the last arrival at a barrier to the warps' next issue") \
  K(sm, barrier_interval, REAL, 0.1, 64, "cycles", "Between two warps being counted at a barrier") \
  K(sm, mbarrier_latency, COUNT, 1, 1000, "cycles", "An mbarrier operation, or the wake-up of a warp that waits on one") \
  K(sm, shuffle_latency, COUNT, 1, 1000, "cycles", "Between dependent shuffles") \
  K(sm, memory_queue, COUNT, 1, 64, "instructions", "Memory instructions that a sub-core can have waiting for the load/store unit") \
  K(sm, memory_interval, REAL, 0.1, 64, "cycles", "Between two instructions entering the load/store unit") \
  K(sm, sub_core_memory_interval, REAL, 0.1, 64, "cycles", "What each wavefront takes of the bus between a sub-core and that unit") \
  K(sm, address_wavefronts, COUNT, 1, 64, "wavefronts", "Least that an instruction takes of that bus, for its addresses") \
  K(sm, ldgsts_wavefronts, COUNT, 1, 64, "wavefronts", "What an LDGSTS takes of that bus") \
  K(sm, source_latency, COUNT, 0, 1000, "cycles", "From a memory instruction's turn in that unit until its registers may be overwritten") \
  K(sm, fence_round_trips, COUNT, 1, 16, "", "Trips to L2 and back that a fence wider than the CTA takes")

#define WS_FETCH_KEYS(K) \
  K(fetch, l0_size, BYTES, 256, 1 << 20, "bytes", "A sub-core's instruction cache") \
  K(fetch, l1_size, BYTES, 1024, 1 << 24, "bytes", "An SM's instruction cache") \
  K(fetch, l1_latency, COUNT, 0, 1000, "cycles", "A jump that misses the sub-core's cache and hits the SM's") \
  K(fetch, prefetch, COUNT, 0, 64, "lines", "128-byte lines that an SM requests ahead of the one in use") \
  K(fetch, constant_size, BYTES, 256, 1 << 20, "bytes", "An SM's constant cache") \
  K(fetch, constant_latency, COUNT, 1, 1000, "cycles", "A constant load that hits it") \
  K(fetch, constant_interval, REAL, 0.1, 64, "cycles", "Between two words read by constant loads in an SM")

#define WS_SHARED_KEYS(K) \
  K(shared, carveouts, LIST, 0, 1 << 14, "KiB", "Sizes that shared memory can take out of l1.size, ascending") \
  K(shared, reserved, BYTES, 0, 1 << 16, "bytes", "Taken by the system for each CTA") \
  K(shared, granule, BYTES, 1, 1 << 16, "bytes", "A CTA's shared memory is allocated in multiples of this") \
  K(shared, banks, COUNT, 1, 128, "", "Banks of 4 bytes, each read once a cycle") \
  K(shared, latency, COUNT, 2, 1000, "cycles", "A load without conflicts")

#define WS_L1_KEYS(K) \
  K(l1, size, BYTES, 1024, 1 << 26, "bytes", "L1 and shared memory together") \
  K(l1, ways, COUNT, 1, 64, "", "Associativity") \
  K(l1, replacement, TEXT, 0, 0, "", "Replacement policy: a mechanism") \
  K(l1, bypass, TEXT, 0, 0, "", "Misses that are not kept: a mechanism") \
  K(l1, prefetcher, TEXT, 0, 0, "", "Prefetcher: a mechanism") \
  K(l1, latency, COUNT, 2, 1000, "cycles", "A load that hits") \
  K(l1, tags_per_cycle, COUNT, 1, 32, "lines", "128-byte lines looked up in a cycle") \
  K(l1, misses, COUNT, 1, 16384, "lines", "Line reads that an SM can have in flight") \
  K(l1, writes, COUNT, 1, 16384, "lines", "Line writes that an SM can have unacknowledged") \
  K(l1, write_buffer, COUNT, 0, 64, "lines", "Incomplete lines in which stores are merged before they leave the SM") \
  K(l1, write_timeout, COUNT, 1, 100000, "cycles", "How long such a line waits for another store") \
  K(l1, texture_interval, REAL, 0.1, 1000, "cycles", "Between two warps in the texture unit; twice that with filtering or 16-byte texels") \
  K(l1, texture_latency, COUNT, 0, 10000, "cycles", "What that unit adds to a load") \
  K(l1, filter_latency, COUNT, 0, 10000, "cycles", "What filtering adds to that")

#define WS_TLB_KEYS(K) \
  K(tlb, reach, BYTES, 4096, 1ULL << 40, "bytes", "What one entry covers; rounded down to a power of two") \
  K(tlb, entries, COUNT, 1, 1 << 16, "", "Entries in a GPC's TLB") \
  K(tlb, walk_latency, COUNT, 0, 100000, "cycles", "A miss that replaces an entry; so none occurs while a workload fits in tlb.entries x tlb.reach")

#define WS_NOC_KEYS(K) \
  K(noc, latency, COUNT, 8, 10000, "cycles", "One way between an SM and the near L2") \
  K(noc, sm_read_bytes, REAL, 1, 4096, "bytes/cycle", "Into one SM") \
  K(noc, sm_write_bytes, REAL, 1, 4096, "bytes/cycle", "Out of one SM") \
  K(noc, gpc_read_bytes, REAL, 1, 65536, "bytes/L2 cycle", "Into one GPC") \
  K(noc, gpc_write_bytes, REAL, 1, 65536, "bytes/L2 cycle", "Out of one GPC") \
  K(noc, partial_sector_cost, REAL, 1, 16, "sectors", "What a partly written sector, with its byte mask, takes of an SM's link and of those between partitions") \
  K(noc, topology, TEXT, 0, 0, "", "How the partitions are linked: a mechanism")

#define WS_L2_KEYS(K) \
  K(l2, size, BYTES, 4096, 1ULL << 32, "bytes", "All slices together") \
  K(l2, clock_mhz, REAL, 10, 20000, "MHz", "Clock of L2 and the interconnect") \
  K(l2, slices, COUNT, 1, 4096, "", "Slices; a multiple of l2.partitions") \
  K(l2, partitions, COUNT, 1, 16, "", "Dies, or halves of a die, each with its share of the GPCs, slices and DRAM channels") \
  K(l2, remote_copies, FLAG, 0, 1, "", "An SM reads through its own partition, which keeps a copy of another's line") \
  K(l2, ways, COUNT, 1, 64, "", "Associativity") \
  K(l2, interleave, BYTES, 128, 1 << 20, "bytes", "Consecutive bytes in one slice; a power of two") \
  K(l2, hash, TEXT, 0, 0, "", "Address map, from address to slice: a mechanism") \
  K(l2, replacement, TEXT, 0, 0, "", "Replacement policy: a mechanism") \
  K(l2, insertion, TEXT, 0, 0, "", "Where a new line enters: mru, lru or bimodal") \
  K(l2, bypass, TEXT, 0, 0, "", "Misses that are not kept: a mechanism") \
  K(l2, prefetcher, TEXT, 0, 0, "", "Prefetcher: a mechanism") \
  K(l2, slice_bytes, REAL, 1, 1024, "bytes/L2 cycle", "Data that one slice reads, and that it writes") \
  K(l2, latency, COUNT, 1, 10000, "L2 cycles", "A hit, within the slice") \
  K(l2, latency_spread, COUNT, 0, 10000, "L2 cycles", "From the nearest slice of a partition to the farthest; l2.latency is the mean") \
  K(l2, fabric_latency, COUNT, 0, 10000, "L2 cycles", "To a neighbouring partition and back") \
  K(l2, fabric_bytes, REAL, 1, 1e6, "bytes/L2 cycle", "From a partition to a neighbouring one") \
  K(l2, atomic_interval, REAL, 0.1, 1000, "L2 cycles", "Between two sectors passing a slice's atomic unit") \
  K(l2, atomic_latency, REAL, 0.1, 1000, "L2 cycles", "Between two floating-point atomic updates of one word") \
  K(l2, integer_atomic_latency, REAL, 0.1, 1000, "L2 cycles", "Between two integer atomic updates of one word") \
  K(l2, f64_atomic_interval, REAL, 0.1, 1000, "L2 cycles", "As l2.atomic_interval, for 64-bit floating point") \
  K(l2, misses, COUNT, 1, 65536, "lines", "A slice's MSHRs: the reads that it can have in flight") \
  K(l2, write_through, FLAG, 0, 1, "", "Every write goes on to DRAM at once") \
  K(l2, dirty_share, REAL, 0, 1, "", "Share of a set's ways that may be dirty; beyond it the oldest is written back") \
  K(l2, partial_share, REAL, 0, 1, "", "Share of a set's ways that may hold partly written sectors; beyond it the oldest is completed from DRAM") \
  K(l2, fill, BYTES, 32, 128, "bytes", "Least that a miss reads from DRAM: 32, 64 or 128")

#define WS_DRAM_KEYS(K) \
  K(dram, type, TEXT, 0, 0, "", "The technology's name, for reports") \
  K(dram, capacity, BYTES, 1 << 20, 1ULL << 44, "bytes", "Device memory") \
  K(dram, clock_mhz, REAL, 10, 50000, "MHz", "Memory clock") \
  K(dram, transfers_per_clock, COUNT, 1, 64, "", "Bits on each pin in a memory cycle") \
  K(dram, channels, COUNT, 1, 4096, "", "Independent channels; a multiple of l2.partitions") \
  K(dram, channel_bits, COUNT, 8, 1024, "bits", "Width of a channel") \
  K(dram, banks, COUNT, 1, 256, "", "Banks in a channel") \
  K(dram, bank_groups, COUNT, 1, 64, "", "Groups that a channel's banks form") \
  K(dram, bank_group_interval, REAL, 1, 16, "bursts", "Between two bursts of one bank group (tCCD_L over tCCD_S)") \
  K(dram, queue, COUNT, 1, 1024, "requests", "Reads that a channel's scheduler can choose from, and as many writes") \
  K(dram, scheduler, TEXT, 0, 0, "", "Which of them goes next: a mechanism") \
  K(dram, page_policy, TEXT, 0, 0, "", "When a row is closed: a mechanism") \
  K(dram, hash, TEXT, 0, 0, "", "Address map, from a channel's rows to its banks: a mechanism") \
  K(dram, placement, TEXT, 0, 0, "", "Which partition holds a page: a mechanism") \
  K(dram, page_size, BYTES, 4096, 1 << 30, "bytes", "What that places at once; a power of two") \
  K(dram, row_size, BYTES, 128, 1 << 16, "bytes", "A bank's row") \
  K(dram, latency_ns, REAL, 0, 10000, "ns", "What a read of an open row adds to an L2 hit") \
  K(dram, activate_ns, REAL, 0, 1000, "ns", "Opening a row (tRCD)") \
  K(dram, precharge_ns, REAL, 0, 1000, "ns", "Closing a row (tRP); at most what dram.row_cycle_ns leaves of it") \
  K(dram, write_recovery_ns, REAL, 0, 1000, "ns", "From a write until its row may be closed (tWR); likewise") \
  K(dram, row_cycle_ns, REAL, 0, 1000, "ns", "Between opening two rows of one bank (tRC)") \
  K(dram, activate_interval_ns, REAL, 0, 1000, "ns", "Between opening two rows of one channel (tRRD, tFAW)") \
  K(dram, turnaround_ns, REAL, 0, 1000, "ns", "Bus time lost in going from reads to writes and back") \
  K(dram, write_batch, COUNT, 1, 4096, "sectors", "Writes that a channel gathers before it turns the bus round") \
  K(dram, refresh_interval_ns, REAL, 100, 1e6, "ns", "Between refreshes (tREFI)") \
  K(dram, refresh_ns, REAL, 0, 10000, "ns", "Channel time that each refresh takes") \
  K(dram, refresh_banks, COUNT, 1, 256, "", "Banks whose rows each refresh closes")

#define WS_HOST_LINK_KEYS(K) \
  K(host_link, shares_memory, FLAG, 0, 1, "", "The host uses the GPU's DRAM, so that there is no link and nothing has to be copied") \
  K(host_link, to_gpu_rate, REAL, 0.001, 1e5, "GB/s", "From pinned host memory") \
  K(host_link, to_host_rate, REAL, 0.001, 1e5, "GB/s", "To pinned host memory") \
  K(host_link, request_ns, REAL, 0, 1e4, "ns", "Least that a kernel's read or write takes of the way to the host") \
  K(host_link, latency_ns, REAL, 0, 1e6, "ns", "What a kernel's read of host memory adds to an L2 hit") \
  K(host_link, copy_ns, REAL, 0, 1e7, "ns", "Fixed cost of a copy")

#define WS_MMA_KEYS(K) \
  K(mma, enabled, FLAG, 0, 1, "", "Has warp-level tensor instructions (mma.sync)") \
  K(mma, f16_rate, REAL, 0, 1e6, "FMA/cycle", "f16 and bf16 with f32 accumulators, dense, a whole SM; 0 where the type is missing") \
  K(mma, f16_half_rate, REAL, 0, 1e6, "FMA/cycle", "f16 with f16 accumulators") \
  K(mma, tf32_rate, REAL, 0, 1e6, "FMA/cycle", "tf32") \
  K(mma, f64_rate, REAL, 0, 1e6, "FMA/cycle", "f64") \
  K(mma, s8_rate, REAL, 0, 1e6, "FMA/cycle", "8-bit integers") \
  K(mma, s4_rate, REAL, 0, 1e6, "FMA/cycle", "4-bit integers") \
  K(mma, b1_rate, REAL, 0, 1e6, "FMA/cycle", "Single bits") \
  K(mma, fp8_rate, REAL, 0, 1e6, "FMA/cycle", "fp8 with f32 accumulators") \
  K(mma, fp8_half_rate, REAL, 0, 1e6, "FMA/cycle", "fp8 with f16 accumulators") \
  K(mma, mxfp8_rate, REAL, 0, 1e6, "FMA/cycle", "Block-scaled fp8") \
  K(mma, fp4_rate, REAL, 0, 1e6, "FMA/cycle", "Block-scaled fp4") \
  K(mma, sparse_speedup, REAL, 0, 4, "", "Rate with 2:4 sparsity over the dense rate; 0 where it is missing") \
  K(mma, same_cores, FLAG, 0, 1, "", "wgmma and tcgen05, if switched on, run each type in the ratio to f16 that these rates have") \
  K(mma, min_interval, REAL, 1, 1000, "cycles", "Least time that an instruction holds a tensor core, however small its shape") \
  K(mma, latency, COUNT, 1, 1000, "cycles", "From the end of that time to a dependent instruction")

#define WS_WGMMA_KEYS(K) \
  K(wgmma, enabled, FLAG, 0, 1, "", "Has warpgroup tensor instructions") \
  K(wgmma, f16_rate, REAL, 1, 1e6, "FMA/cycle", "f16, dense, a whole SM; other types in inverse proportion to their width") \
  K(wgmma, latency, COUNT, 1, 10000, "cycles", "From an instruction's last pass to the end of a wait for it") \
  K(wgmma, queue, COUNT, 1, 64, "instructions", "Instructions that a warp can have unfinished")

#define WS_TCGEN05_KEYS(K) \
  K(tcgen05, enabled, FLAG, 0, 1, "", "Has fifth-generation tensor instructions and TMEM") \
  K(tcgen05, f16_rate, REAL, 1, 1e6, "FMA/cycle", "f16, dense, a whole SM; other types in inverse proportion to their width") \
  K(tcgen05, latency, COUNT, 1, 10000, "cycles", "From an instruction's last pass to its commit's arrival") \
  K(tcgen05, pair_latency, COUNT, 0, 10000, "cycles", "What a CTA pair adds to that") \
  K(tcgen05, queue, COUNT, 1, 256, "instructions", "Instructions that an SM can have waiting")

#define WS_TMEM_KEYS(K) \
  K(tmem, lanes, COUNT, 32, 1024, "lanes", "Rows of tensor memory, and of the tensor core's array") \
  K(tmem, columns, COUNT, 32, 16384, "columns", "32-bit columns") \
  K(tmem, load_bytes, REAL, 1, 65536, "bytes/cycle", "From TMEM to registers, a whole SM") \
  K(tmem, store_bytes, REAL, 1, 65536, "bytes/cycle", "From registers to TMEM") \
  K(tmem, copy_bytes, REAL, 1, 65536, "bytes/cycle", "From shared memory to TMEM") \
  K(tmem, latency, COUNT, 1, 1000, "cycles", "A load or store, after its transfer")

#define WS_TMA_KEYS(K) \
  K(tma, enabled, FLAG, 0, 1, "", "Has a tensor memory accelerator") \
  K(tma, multicast, FLAG, 0, 1, "", "It can deliver one load to several SMs") \
  K(tma, latency, COUNT, 1, 10000, "cycles", "From an instruction to its first request") \
  K(tma, interval, COUNT, 1, 10000, "cycles", "Least time between two transfers") \
  K(tma, line_interval, REAL, 0.1, 100, "cycles", "Between two requests of up to 128 bytes") \
  K(tma, unaligned_bytes, REAL, 1, 1024, "bytes/cycle", "Its rate on a row that does not start on a sector") \
  K(tma, lines_in_flight, COUNT, 1, 16384, "lines", "Requests that it can have unanswered")

#define WS_AREA_KEYS(K) \
  K(area, process, REAL, 0.01, 100, "", "Area of logic and SRAM in this GPU's process over that in TSMC's 4N") \
  K(area, sram, REAL, 0, 1000, "mm2/MiB", "Caches, registers and TMEM with their tags and wiring, in 4N") \
  K(area, fp32_lane, REAL, 0, 100, "mm2", "An FP32 lane with its share of the integer, special and texture units, in 4N") \
  K(area, fp64_lane, REAL, 0, 100, "mm2", "An FP64 lane, in 4N") \
  K(area, tensor_fma, REAL, 0, 100, "mm2", "A 16-bit multiply-add a cycle of a tensor core, in 4N") \
  K(area, sub_core, REAL, 0, 100, "mm2", "A sub-core's fetch and scheduling, in 4N") \
  K(area, dram_pin, REAL, 0, 100, "mm2", "A data pin's share of the memory controllers and their interface") \
  K(area, uncore, REAL, 0, 10000, "mm2", "Host interface, links to other GPUs, video and display")

#define WS_KEY_GROUPS(G) \
  G(gpu, WS_GPU_KEYS) G(gpc, WS_GPC_KEYS) G(launch, WS_LAUNCH_KEYS) G(sm, WS_SM_KEYS) G(fetch, WS_FETCH_KEYS) \
  G(shared, WS_SHARED_KEYS) G(l1, WS_L1_KEYS) G(tlb, WS_TLB_KEYS) G(noc, WS_NOC_KEYS) G(l2, WS_L2_KEYS) G(dram, WS_DRAM_KEYS) \
  G(mma, WS_MMA_KEYS) G(wgmma, WS_WGMMA_KEYS) G(tcgen05, WS_TCGEN05_KEYS) G(tmem, WS_TMEM_KEYS) G(tma, WS_TMA_KEYS) \
  G(host_link, WS_HOST_LINK_KEYS) G(power, WS_POWER_KEYS) G(area, WS_AREA_KEYS)
// clang-format on
