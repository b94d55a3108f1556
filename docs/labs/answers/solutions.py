"""The labs' answers. Every number in them comes from the simulator, and a test holds them to that."""

from __future__ import annotations

import math
import re

from lab import Bench, Table, about, claim, exactly, first_near_best, listed, near, percent

LANES, SECTOR, LINE, WORD, KIB = 32, 32, 128, 4, 1024


def latency(bench: Bench) -> list[str]:
    chains, memory, occupancy = (Table(output) for output in bench.outputs(1)[:3])
    additions, wait = bench.run("--gpu toy chains.wsk")["warp_instructions"], bench.key("sm.alu_latency")
    claim(near(chains["cycles"], [additions * wait / n for n in (1, 2, 4, 4, 1, 1)]))
    alone = bench.run("--gpu toy latency.wsk")
    turns = alone["dram_read_bytes"] / LINE
    turn, issued = memory["cycles"][0] / turns, alone["warp_instructions"] / turns
    claim(near(memory["cycles"], [turn * turns] * 4 + [32 * issued * turns], 0.07), memory["ipc"][-1] > 0.9)
    kernels = [bench.run(f"--gpu toy {name}") for name in occupancy.words["workload"]]
    cycles = occupancy["cycles"]
    claim(near([cycles[0] / cycles[1], cycles[1] / cycles[2]], 2, 0.06), cycles[2] / cycles[3] < 1.8)
    hungry = bench.run("--gpu toy latency.wsk:warps=4:registers=128")
    claim(occupancy["util_dram"][-1] > 0.8, hungry["occupancy_limit"] == "registers")
    return [
        f"One chain takes {additions:,} × {exactly(wait)} = {exactly(additions * wait)} cycles. Four chains "
        "issue in every cycle, and the SM cannot issue more.",
        "A lone warp leaves three cycles of four free, and three more warps fit into them. Independent "
        "instructions and independent warps hide latency equally well.",
        f"A turn takes about {about(turn)} cycles and has {exactly(issued)} instructions, so about "
        f"{about(turn / issued)} warps fill the SM. Below that, further warps are nearly free; in the last "
        f"row `ipc` is {about(memory['ipc'][-1])} and the time starts to grow.",
        f"An SM holds {listed([kernel['ctas_per_sm'] for kernel in kernels])} CTAs: "
        f"{listed([kernel['ctas_per_sm'] * kernel['block'][0] // LANES for kernel in kernels])} warps. The "
        "time halves as long as latency is the limit. In the last row DRAM is "
        f"{percent(occupancy['util_dram'][-1])} busy, and its bandwidth begins to be the limit.",
        f"Registers: a CTA takes {hungry['block'][0]} threads × {hungry['registers']} of the "
        f"{exactly(bench.key('sm.registers'))}, so {hungry['ctas_per_sm']} fit.",
    ]


def longest_silence(diagram: str) -> int:
    """The most cycles in a row of a --pipeline diagram in which no warp issues."""
    lanes: dict[str, str] = {}
    for warp, cells in re.findall(r"^ +0 +(\d+) {3}(.+)$", diagram, re.MULTILINE):
        lanes[warp] = lanes.get(warp, "") + cells
    busy = "".join("x" if {"F", "G"} & set(cycle) else " " for cycle in zip(*lanes.values()))
    return max(map(len, busy.lstrip().split("x")))


def schedulers(bench: Bench) -> list[str]:
    in_turns, greedy, grid, starved = bench.outputs(2)
    claim(longest_silence(in_turns) > 100, longest_silence(greedy) < 30)
    cycles = Table(grid)["cycles"]
    one, six, eight = cycles[:3], cycles[3:6], cycles[6:]
    claim(len(set(one)) == 1, min(six) == six[1], max(eight) == eight[1], min(eight) == eight[2])
    loaded = re.findall(r"(?m)^ +0 +(\d) .*G", starved)
    claim(near(eight[1], 2 * six[1], 0.1), "0" in loaded, "7" not in loaded)
    alone = bench.run("--gpu toy phases.wsk:warps=1")
    turns = alone["dram_read_bytes"] / LINE
    return [
        f"Under `lrr`, for {about(longest_silence(in_turns))} cycles. It keeps the warps level, so they all "
        "reach their loads together and all wait together. `gto` runs them one after another, so one "
        "warp's wait overlaps the others' additions.",
        "There is never a choice.",
        f"A turn of the loop takes a warp about {about(one[0] / turns)} cycles, of which it issues in "
        f"{exactly(alone['warp_instructions'] / turns)}. Six warps fill that, so the oldest is ready again "
        "about when the sixth stalls. The last two starve until the others have finished, and then run "
        f"with nothing to hide their latency. The kernel takes {about(eight[1] / six[1])} times as long as "
        "with six.",
        "One group of four computes while the other waits, and within a group no warp is left behind.",
    ]


def coalescing(bench: Bench) -> list[str]:
    strides, lines, offsets = bench.tables(3)
    asked, most = strides["dram_bytes"][0], strides["dram_bytes"][-1]
    claim(strides["dram_bytes"] == [asked * n for n in (1, 2, 4, 8, 8, 8)])
    claim(near(strides["cycles"][3:], most / bench.dram_rate(), 0.05))
    claim(lines["dram_bytes"] == [asked * n for n in (8, 16, 32, 32)])
    claim(near(offsets["dram_bytes"], asked, 0.001), near(offsets["cycles"], offsets["cycles"][0], 0.05))
    claim(offsets["l1_hit_rate"][1] > 0.15)
    return [
        f"{exactly(asked)} bytes. DRAM delivers that times the stride, up to {exactly(most / asked)} times.",
        f"From there on, each lane has a sector to itself, and it cannot get worse. {exactly(most)} bytes "
        f"at {exactly(bench.dram_rate())} a cycle take {exactly(most / bench.dram_rate())} cycles.",
        f"At a stride of {lines.setting('stride')[2]}, where each lane has a whole line to itself: "
        f"{exactly(lines['dram_bytes'][-1] / asked)} times the useful bytes.",
        "The fifth sector is the next warp's first. One of the two finds it in L1, so DRAM still delivers "
        "each sector once.",
        f"A stride of {strides.setting('stride')[2]}: {percent(1 - asked / strides['dram_bytes'][2])} of "
        "the traffic is wasted. Keep each field in an array of its own.",
    ]


def banks(bench: Bench) -> list[str]:
    pitches, cures = bench.tables(4)
    cycles = pitches["cycles"]
    passes = bench.column("shared_wavefronts", "--gpu toy " + " ".join(pitches.words["workload"]))
    ways = [count / passes[1] for count in passes]
    claim(ways == [math.gcd(pitch, LANES) for pitch in pitches.setting("pitch")])
    claim(near([cycles[0], *cycles[3:]], [passes[0], *passes[3:]], 0.15), cycles[2] < 1.15 * cycles[1])
    claim(pitches.words["busiest"][:2] == ["shared", "issue"], cures["cycles"] == [cycles[1]] * 3)
    return [
        f"The greatest common divisor of the pitch and the number of banks: {listed(ways)} lanes. The two "
        f"to predict need at least {exactly(passes[0])} and {exactly(passes[4])} cycles.",
        "Each load comes with an addition, so issuing the two takes two cycles anyway. Conflicts cost time "
        "only once shared memory is the busiest unit.",
        "They all read the same word, which the bank broadcasts. Only different words of a bank conflict.",
        "For one column, c XOR i is different in every row, so the lanes cover all banks. It wastes no "
        "memory, and rows stay aligned for wide accesses.",
    ]


def pipeline(bench: Bench) -> list[str]:
    plain, long_work, far, crowded = bench.tables(5)
    tiles = bench.run("--gpu toy pipeline.wsk")["dram_read_bytes"] / (4 * LINE)
    work = plain["cycles"][-1] / tiles
    wait, longer = plain["cycles"][0] / tiles - work, long_work["cycles"][-1] / tiles
    depths = [first_near_best(table.setting("stages"), table["cycles"]) for table in (plain, long_work, far)]
    claim(depths == [math.ceil(1 + a / b) for a, b in ((wait, work), (wait, longer), (wait + 400, work))])
    few, many = (bench.run(f"--gpu toy {name}") for name in crowded.words["workload"])
    claim(crowded["cycles"][1] > 1.5 * crowded["cycles"][0])
    return [
        f"About {about(work)} cycles of work. With one stage a tile takes about {about(work + wait)}, so "
        f"the wait is about {about(wait)}.",
        "A copy has the work on all the other stages to arrive in: one more than the wait over the work, "
        f"rounded up, is {depths[0]}. More stages gain nothing.",
        f"With about {about(longer)} cycles of work, {depths[1]} stages are enough. With a wait of about "
        f"{about(wait + 400)} cycles, it takes {depths[2]}.",
        f"Buffers take shared memory. With {many['shared_bytes'] // KIB} KiB each, only "
        f"{many['ctas_per_sm']} CTAs fit on an SM in place of {few['ctas_per_sm']}, and so few warps cannot "
        "hide the latency of their additions. The best depth is the least that hides the wait.",
    ]


def waves(bench: Bench) -> list[str]:
    stairs, finer, gemms, chosen = bench.tables(6)
    step, sms = stairs["cycles"][0], bench.key("sm.count")
    claim(near(stairs["cycles"], [step * math.ceil(ctas / sms) for ctas in stairs.setting("ctas")]))
    claim(near(finer["cycles"], [2 * step, 5 * step / 4]))
    one_wave, two_waves = gemms["time_us"]
    tiles = [m / 128 * 2816 / 256 for m in gemms["m"]]
    claim(tiles[0] == bench.key("sm.count", "h100"), two_waves > 1.6 * one_wave)
    claim(1.08 * one_wave < chosen["time_us"][0] < two_waves)
    return [
        f"A staircase: {about(step)} cycles for each {exactly(sms)} CTAs or part of that.",
        f"Five of eight places, or {percent(5 * step / sms / finer['cycles'][0])}. Twenty CTAs are five "
        f"full waves: {about(finer['cycles'][1])} cycles in place of {about(finer['cycles'][0])}.",
        f"The first has {exactly(tiles[0])} tiles, exactly one wave. The second has {exactly(tiles[1])}, "
        f"and its last {exactly(tiles[1] - tiles[0])} take a second wave, so it takes "
        f"{about(two_waves / one_wave)} times as long.",
        "It picks another tile, or splits k, so that the last wave is fuller or shorter. Smaller tiles "
        "load more for each multiply-add, so that wins back only part of the loss.",
    ]


def orin(bench: Bench) -> list[str]:
    explained, better, saving = bench.outputs(7)
    dense_peak, shape_peak = (
        float(re.findall(rf"{step} +x 0\.500 +([\d.]+)", explained)[0])
        for step in ("sparsity", "instruction")
    )
    reached = float(re.findall(r"us, ([\d.]+) TOPS", explained)[0])
    (dense, sparse), peaks = Table(better)["tflops"], Table(better)["peak_tflops"]
    claim(near(reached, 15, 0.25), dense > 0.7 * dense_peak, dense < sparse < 1.8 * dense)
    mode = Table(saving)
    claim(
        near(
            mode["peak_tflops"],
            dense_peak * mode["clock_mhz"][0] / bench.key("sm.clock_mhz", "orin-nano-super"),
        )
    )
    return [
        f"SMs times multiply-adds times the clock, at two operations each, is {dense_peak} TOPS. The "
        "advertisement doubles that by counting the zeros that structured sparsity skips.",
        "Sparsity, as this GEMM is dense, and the instruction: `i8816` is a shape of the generation "
        f"before, which holds a tensor core for as long as one of twice its size. That leaves {shape_peak} "
        f"TOPS, of which the simulated kernel reaches {about(reached)}.",
        f"The dense GEMM reaches {percent(dense / peaks[0])} of its peak, and the sparse one "
        f"{percent(sparse / peaks[1])}: the tensor cores need half the time, while all of B must still come "
        "through DRAM, L2 and shared memory.",
        f"The mode lowers the clock to {exactly(mode['clock_mhz'][0])} MHz, and the peak falls in "
        f"proportion, to {about(mode['peak_tflops'][0])} dense TOPS.",
    ]


def pairs(bench: Bench) -> list[str]:
    fast, slowed, what_if = bench.tables(8)
    link, rate = bench.key("noc.sm_read_bytes", "b200"), bench.key("tcgen05.f16_rate", "b200")
    loads, step = [(128 + 128 / ctas) * 64 * 2 for ctas in fast["cta_group"]], 128 * 128 * 64 / rate
    gains = [rates["tflops"][1] / rates["tflops"][0] - 1 for rates in (fast, slowed)]
    claim(0.2 < gains[0] < 0.5, abs(gains[1]) < 0.05, min(fast["util_sm_read"]) > 0.8, loads[1] / link > step)
    claim(near(fast["tflops"], [fast["peak_tflops"][0] * step * link / load for load in loads], 0.2))
    today, with_tmem, _, fastest = what_if["tflops"]
    busy = [rate / peak for rate, peak in zip(what_if["tflops"], what_if["peak_tflops"])]
    claim(busy[0] > 0.75, 0.95 * today < with_tmem < 1.33 * today, fastest < 6 * with_tmem)
    claim(what_if.words["busiest"][3] != "tensor")
    return [
        f"Alone, {exactly(loads[0] / KIB)} KiB, which take {about(loads[0] / link)} cycles at "
        f"{exactly(link)} bytes a cycle. In a pair, {exactly(loads[1] / KIB)} KiB, or "
        f"{about(loads[1] / link)} cycles. Both are over the multiply-adds' {exactly(step)}, so the link "
        f"limits both, and the pair is {percent(gains[0])} faster.",
        f"It goes: a step now takes {exactly(4 * step)} cycles, which hide either load. A pair has no more "
        "arithmetic than two single SMs; it only moves less data.",
        f"Little: {about(with_tmem)} TFLOP/s against {about(today)}. `mma.sync` keeps these tensor cores "
        f"{percent(busy[0])} busy already. TMEM hides the epilogue and spares the loads into registers, but "
        "adds no arithmetic, so it can at most fill the idle time.",
        f"The operands no longer arrive in time: the tensor cores are {percent(busy[3])} busy, and the "
        "busiest unit is in the memory system. TMEM and CTA pairs are what it takes to feed large tensor "
        "cores, not a source of speed for small ones.",
    ]


def divergence(bench: Bench) -> list[str]:
    paths, runs, lists = bench.tables(9)
    alone = paths["warp_instructions"][0]
    claim(near(paths["cycles"], [alone * ways for ways in paths.setting("ways")]))
    claim(len(set(paths["thread_instructions"])) == 1, near(runs["cycles"], [4 * alone, 2 * alone, alone]))
    active = [a / b / LANES for a, b in zip(lists["thread_instructions"], lists["warp_instructions"])]
    issued, cycles = lists["warp_instructions"], lists["cycles"]
    claim(issued[0] / issued[1] > 2 * cycles[0] / cycles[1] > 2)
    return [
        f"{listed(paths['cycles'], 2)} cycles. A warp issues every path that any of its lanes takes, so the "
        f"warp instructions grow while the threads' stay at {exactly(paths['thread_instructions'][0])}.",
        f"From {runs.setting('run')[-1]} on, all lanes of a warp agree. Warps are independent, so a branch "
        "costs only where it divides a warp.",
        f"{percent(active[0])} of the lanes. Every warp has one long list, and goes round until that one "
        "ends.",
        f"Sorting cuts the instructions {about(issued[0] / issued[1])} times, but the time only "
        f"{about(cycles[0] / cycles[1])} times. The one warp with long lists ends up alone, and waits "
        f"{exactly(bench.key('sm.alu_latency'))} cycles for each addition.",
    ]


def caches(bench: Bench) -> list[str]:
    sizes, policies, carved = bench.tables(10)
    lines, hits = sizes.setting("lines"), sizes["l1_hit_rate"]
    l1, l2 = bench.key("l1.size"), bench.key("l2.size")
    claim(
        [rate > 0 for rate in hits] == [count * LINE <= l1 for count in lines], sizes["l2_hit_rate"][-1] == 0
    )
    each = [cycles * LINE / SECTOR / read for cycles, read in zip(sizes["cycles"], sizes["l1_read_sectors"])]
    from_l1, from_l2 = ((each[i] - (1 - hits[0]) * each[-1]) / hits[0] for i in (0, 2))
    lru, random = policies["l1_hit_rate"]
    claim(lru == 0, random > 0.2, carved["l1_hit_rate"][0] > 0.9, carved["l1_hit_rate"][1] == 0)
    left = l1 - bench.run(f"--gpu toy {carved.words['workload'][1]}")["shared_carveout_bytes"]
    return [
        f"L1 holds {exactly(l1 / LINE)} lines and L2 {exactly(l2 / LINE)}. Up to the first, only the first "
        f"pass misses, which leaves {percent(hits[0])} hits. Beyond the second, every load goes to DRAM.",
        f"About {about(each[-1])} cycles from DRAM. Taking out the first pass leaves about {about(from_l1)} "
        f"from L1 and {about(from_l2)} from L2.",
        "LRU evicts the line that was used longest ago, which in a loop is the one that is needed next. So "
        f"it has no hits, while random replacement leaves some lines in place by luck: {percent(random)}.",
        f"L1 and shared memory are one array, and the kernel leaves L1 only {exactly(left / KIB)} KiB of it.",
    ]


def dram(bench: Bench) -> list[str]:
    runs, counts, orders = bench.tables(11)
    opened, cycles = runs["dram_row_misses"], runs["cycles"]
    all_banks = bench.key("dram.banks", "rows.cfg") * bench.key("dram.channels", "rows.cfg")
    row_cycle, bus = bench.key("dram.row_cycle_ns", "rows.cfg"), runs["dram_bytes"][0] / bench.dram_rate()
    claim(near(cycles[0], opened[0] * row_cycle / all_banks, 0.15), near(cycles[-1], bus, 0.1))
    enough = row_cycle / (LINE * bench.key("dram.channels") / bench.dram_rate())
    claim(first_near_best([int(n) for n in counts["dram.banks"]], counts["cycles"], 0.2) == enough)
    claim(
        orders["cycles"][0] > 1.2 * orders["cycles"][1],
        orders["dram_row_misses"][0] > orders["dram_row_misses"][1],
    )
    return [
        f"The bus needs about {about(bus)} cycles. With runs of one line, about {about(opened[0])} rows are "
        f"opened, and each holds one of {exactly(all_banks)} banks for {exactly(row_cycle)} cycles: about "
        f"{about(opened[0] * row_cycle / all_banks)}. The simulator gives {about(cycles[0])}.",
        f"Longer runs open fewer rows: {about(opened[-1])} in the last case. Once the banks need less time "
        "than the bus, the bus is the limit.",
        f"A line takes a channel's bus for {exactly(row_cycle / enough)} cycles, so {exactly(enough)} banks "
        "can just keep it busy. Random requests queue at some banks while others are idle, so a few more "
        "still help.",
        f"In order, it opens {about(orders['dram_row_misses'][0])} rows in place of "
        f"{about(orders['dram_row_misses'][1])}, and a request that waits for its bank holds up those "
        f"behind it. It takes {about(orders['cycles'][0] / orders['cycles'][1])} times as long.",
    ]


def roofline(bench: Bench) -> list[str]:
    points, upgrades = bench.tables(12)
    peak = 2 * bench.key("sm.count") * bench.key("sm.fp32_lanes")
    ridge = peak / bench.dram_rate()
    rates = [2 * count / cycles for count, cycles in zip(points["fp32_operations"], points["cycles"])]
    intensities = [2 * count / moved for count, moved in zip(points["fp32_operations"], points["dram_bytes"])]
    shares = [rate / min(peak, x * bench.dram_rate()) for rate, x in zip(rates, intensities)]
    worst = shares.index(min(shares))
    claim(max(shares) <= 1, intensities[worst] == ridge)
    gains = [upgrades["cycles"][i // 3 * 3] / cycles for i, cycles in enumerate(upgrades["cycles"])]
    claim(gains[1] > 1.5, gains[2] < 1.1, gains[4] < 1.1, gains[5] > 1.7)
    return [
        f"{exactly(peak)} operations and {exactly(bench.dram_rate())} bytes a cycle. The roofs meet at "
        f"{about(ridge)} operations a byte, which is `fmas` = {about(ridge * WORD / 2)}.",
        f"{listed(rates, 2)} operations a cycle, at {listed(intensities)} a byte.",
        f"At the ridge, with {percent(shares[worst])} of the roof. The roofline takes memory and arithmetic "
        "to overlap perfectly, and loads to need no issue slots. Here each warp does one and then the "
        "other.",
        f"Below the ridge, twice the channels gain {about(gains[1])} times and twice the SMs "
        f"{about(gains[2])}. Above it, they gain {about(gains[4])} and {about(gains[5])}.",
    ]


def energy(bench: Bench) -> list[str]:
    work, clocks = bench.tables(13)
    light = bench.run("--gpu toy intensity.wsk")
    parts = light["energy_parts_j"]
    claim(max(parts, key=parts.get) == "dram")
    extra = (work["energy_j"][1] - work["energy_j"][0]) / (
        work["fp32_operations"][1] - work["fp32_operations"][0]
    )
    word = parts["dram"] / light["dram_read_bytes"] * WORD
    megahertz, count = clocks["clock"], len(clocks["clock"]) // 2
    memory, arithmetic = clocks["energy_j"][:count], clocks["energy_j"][count:]
    best = arithmetic.index(min(arithmetic))
    claim(
        0 < best < count - 1,
        memory[-1] == max(memory),
        clocks["time_us"][0] < 1.2 * clocks["time_us"][count - 1],
    )
    return [
        f"DRAM takes {percent(parts['dram'] / light['energy_j'])}, and the background "
        f"{percent(parts['background'] / light['energy_j'])}.",
        f"A word from DRAM costs {about(word * 1e12)} pJ, and a further multiply-add about "
        f"{about(extra * 1e12, 1)} pJ as long as it adds no time. Moving data costs far more than computing "
        "with it.",
        f"At {exactly(megahertz[best])} MHz. Below that, the background is paid for longer. Above it, the "
        "voltage rises, and each operation costs its square.",
        f"It gets {percent(clocks['time_us'][0] / clocks['time_us'][count - 1] - 1)} faster for "
        f"{percent(memory[-1] / memory[0] - 1)} more energy: DRAM has a clock of its own. A kernel that "
        "waits for memory should run its SMs slowly.",
    ]


def tensor_pipeline(bench: Bench) -> list[str]:
    depths, widths = bench.tables(14)
    deep = bench.run("--gpu b200 --cache warm gemm.wsk:stages=4")
    steps = deep["counters"]["tensor_fmas"] / (128 * 128 * 64)
    loaded = deep["counters"]["tma_read_sectors"] * SECTOR / steps
    link, math_cycles = (
        bench.key("noc.sm_read_bytes", "b200"),
        128 * 128 * 64 / bench.key("tcgen05.f16_rate", "b200"),
    )
    each = [cycles / steps for cycles in depths["cycles"]]
    depth = first_near_best(depths.setting("stages"), each, 0.05)
    claim(
        loaded / link > math_cycles,
        near(each[-1], loaded / link, 0.2),
        1 < depth < depths.setting("stages")[-1],
    )
    rates = [fmas / cycles for fmas, cycles in zip(widths["tensor_fmas"], widths["cycles"])]
    (bench.folder / "same.wsk").write_text((bench.folder / "gemm.wsk").read_text().replace("1 - k", "k"))
    claim(rates == sorted(rates), "mbarrier" in bench.shell("! warpsim run --gpu b200 same.wsk 2>&1"))
    return [
        f"A step loads {exactly(loaded / KIB)} KiB, or {about(loaded / link)} cycles of the link, and "
        f"multiplies for {exactly(math_cycles)}. The link is the limit; with the launch and the epilogue, a "
        f"step takes {about(each[-1])}.",
        f"With one stage, a step takes {about(each[0])} cycles, as the load, its latency, the "
        f"multiplications and the commit come one after another. {depth} stages keep the link busy.",
        f"{listed(rates, 2)} multiply-adds a cycle. The tile of A serves more columns, so fewer bytes are "
        "loaded for each multiply-add. The price is shared memory and TMEM.",
        "Its first wait must pass, as the stages start empty; the multiplier's must not. With the same "
        "parity both wait for the first phase of their mbarrier, each for the other, and warpsim reports "
        "the deadlock.",
    ]


def transformer(bench: Bench) -> list[str]:
    weights, attention, batches = bench.tables(15)
    prefill, decode = sum(weights["time_us"][::2]), sum(weights["time_us"][1::2])
    tokens, moved = weights["m"][0], weights["dram_bytes"][1::2]
    claim(set(weights.words["busiest"][1::2]) == {"dram"}, prefill < 3 * decode)
    launch = bench.key("launch.cold_ns", "h100") / 1000
    spent = sum(attention["time_us"])
    arithmetic = sum(attention["tensor_fmas"]) / (
        sum(attention["tensor_fmas"]) + sum(weights["tensor_fmas"][::2])
    )
    claim(spent / (spent + prefill) > 2 * arithmetic)
    times = batches["time_us"]
    free = max(m for m, time in zip(batches["m"], times) if time < 1.2 * times[0])
    claim(free > 1, times[-1] > times[0])
    return [
        f"About {about(sum(moved) / 1e6)} MB of weights. The prompt takes {about(prefill)} µs and the one "
        f"token {about(decode)} µs, so a token costs {about(decode / prefill * tokens, 1)} times as much "
        "when it comes alone.",
        "Every weight is read from DRAM for one multiply-add, and each of the four launches costs "
        f"{about(launch)} µs more.",
        f"It has {percent(arithmetic)} of the multiply-adds and {percent(spent / (spent + prefill))} of the "
        "time. Its GEMMs have a short side, and the scores are written, read, written and read again. "
        "FlashAttention keeps them in one kernel's registers.",
        f"Up to {exactly(free)} of those tried: the time is that of reading the weights, until the tensor "
        "cores need as long. That is why servers decode many users' tokens together.",
    ]


def own_scheduler(bench: Bench) -> list[str]:
    built_in, sizes = bench.tables(16)
    cycles, switches = sizes["cycles"], sizes["sm.scheduler.switches"]
    issued = bench.run("--gpu toy phases.wsk")["warp_instructions"]
    claim(cycles[-1] == built_in["cycles"][0], switches[-1] == 0, cycles[0] < 0.9 * cycles[-1])
    claim(cycles[0] < 0.8 * built_in["cycles"][1], near(min(cycles), issued, 0.1))
    return [
        f"[groups.c](groups.c). The sizes take {listed(cycles, 2)} cycles.",
        f"With {exactly(sizes['groups.size'][-1])}, all warps are in one group, which is `lrr`.",
        f"`gto` takes {about(built_in['cycles'][1])} cycles. It goes back to the oldest warp, and so "
        "starves the youngest. Ours goes on to the next.",
        f"No policy can beat {exactly(issued)} cycles, one for each instruction. The best size is "
        f"{percent(min(cycles) / issued - 1)} above that.",
    ]


def own_prefetcher(bench: Bench) -> list[str]:
    built_in, distances, crowded = bench.tables(17)
    none, next_line = built_in["cycles"]
    cycles, steps = distances["cycles"], distances["ahead.steps"]
    best = cycles.index(min(cycles))
    used = [
        hits / asked for hits, asked in zip(distances["l1_prefetch_hits"], distances["l1_prefetched_sectors"])
    ]
    claim(
        min(cycles) < next_line / 2,
        0 < best < len(cycles) - 1,
        used[-1] < 0.5,
        near(crowded["cycles"], crowded["cycles"][0], 0.05),
    )
    return [
        f"It saves {percent(1 - next_line / none)}. The next line is another warp's, which asks for it at "
        "about the same time. Only the last warp's prefetch is early.",
        f"[ahead.c](ahead.c). The distances take {listed(cycles, 2)} cycles, against {about(none)} with "
        "none.",
        f"{exactly(steps[best])} steps. Nearer, a line has not arrived when it is needed. Farther, the "
        "first loads go without, and the last prefetches lie beyond the end: of the farthest, "
        f"{percent(used[-1])} are used.",
        f"So many warps hide the latency already: `ipc` is {about(crowded['ipc'][0])} without a prefetcher. "
        "That is why GPUs have long done without.",
    ]


SOLUTIONS = dict(
    enumerate(
        (
            *(latency, schedulers, coalescing, banks, pipeline, waves, orin, pairs, divergence, caches, dram),
            *(roofline, energy, tensor_pipeline, transformer, own_scheduler, own_prefetcher),
        ),
        1,
    )
)
