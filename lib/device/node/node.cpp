// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include "node/node.h"

#include <netinet/ip.h>
#include <pthread.h>

#include "base/local_socket.h"
#include "base/lock.h"
#include "cm/channel.h"
#include "debug/strict.h"
#include "memory/extent.h"
#include "node/inquiry.h"
#include "port/port.h"
#include "verbs/qp.h"

namespace weft::device {
namespace {

// A signal handler may fork while its thread has the lock.
[[gnu::tls_model("initial-exec")]] thread_local bool has_locked_for_fork;

void lock_for_fork() {
    has_locked_for_fork = !Lock::is_held();
    if (has_locked_for_fork)
        Lock::lock();
}

void unlock_after_fork() {
    if (has_locked_for_fork)
        Lock::unlock();
}

Path path_of(const cm::Route& route) {
    return {.source = route.local, .dest = route.remote, .hop_limit = IPDEFTTL};
}

}  // namespace

Node::Node()
    : links_(loop_,
             [this](const PrivateFd& socket, const weft_injection& fault) {
                 // One that comes while this is being constructed finds no QPs to tell of.
                 if (get() && fault.kind)
                     send_message(socket, bytes_of(faults_.inject(fault)));
                 else if (get())
                     answer_inquiry(scheduler_.endpoints, socket);
             }),
      scheduler_(loop_, links_,
                 {
                     .mad =
                         [this](NodeId sender, const Packet& packet) {
                             receive_mad(sender, *packet.path,
                                         std::as_bytes(std::span(packet.bytes, packet.length)));
                         },
                     .node_lost = std::bind_front(&Node::lose_peer, this),
                     .find_xrc_target =
                         [this](uint32_t qpn) { return device_.xrc_targets.find(qpn).get(); },
                 }) {}

// A card writes a completion before it takes in a later packet. So no disconnection overtakes one,
// and libfabric's rxm depends on that.
void Node::publish_held_completions() {
    if (!runs_strictly())
        return;
    scheduler_.endpoints.for_each([this](Endpoint& endpoint) {
        for (Half* half : {&endpoint.requester_half, &endpoint.responder_half})
            if (weft_strict_hurry(&endpoint, half->is_requester()))
                scheduler_.ring(*half);
    });
}

void Node::receive_mad(NodeId sender, const Path& path, std::span<const std::byte> mad) {
    publish_held_completions();
    if (scheduler_.injector.cuts(WEFT_GSI_QPN, path.source))
        scheduler_.drop(WEFT_COUNT_INJECTED_FAULTS);
    else if (receiver_)
        receiver_->receive({sender, path.dest, path.source}, mad);
}

void Node::receive_hello(const Path& path, const weft_hello& hello, HelloForm form) {
    if (Endpoint* endpoint = scheduler_.endpoints.find(hello.dest_qpn))
        endpoint->hello.receive(*endpoint, path, hello, form);
}

int Node::attach_to_network() {
    const Attachment attachment = Port::get().attachment();

    scheduler_.network = &network_.emplace(
        loop_, links_,
        Network::Handlers{
            .count = [this](weft_counter counter,
                            uint64_t amount) { scheduler_.drop(counter, amount); },
            .borrow_socket =
                [this, attachment](const PrivateFd& mailbox) {
                    if (const Tap* tap = Tap::own())
                        daemon_->share_tap(tap->socket());
                    return daemon_->borrow_socket(attachment, mailbox);
                },
            .mad = std::bind_front(&Node::receive_mad, this, kOtherHosts),
            .hello = std::bind_front(&Node::receive_hello, this),
        });

    const int error = network_->attach();
    if (error)
        warn("cannot take UDP port %u: %s", attachment.udp_port,
             error == EBUSY ? "something else has it" : std::strerror(error));
    return error;
}

void Node::lose_peer(NodeId peer) {
    publish_held_completions();
    if (receiver_)
        receiver_->node_lost(peer);
}

void Node::use_roster() {
    scheduler_.set_roster(daemon_->roster());
    for (const auto& [name, domain] : device_.xrc_domains)
        domain.lock()->restore();
    device_.xrc_targets.restore();
}

int Node::join() {
    if (const int error = loop_.error() ? loop_.error() : links_.error())
        return error;
    if (const int error = daemon_.emplace(loop_, id(), [this] { use_roster(); }).error())
        return error;
    use_roster();
    if (const int error = Port::get().udp_port ? attach_to_network() : 0)
        return error;
    faults_.start();
    return background_.start();
}

// A child of fork() has no part in its parent's node, and may start one of its own.
void Node::forget_parent() {
    current_ = nullptr;
    owner_ = getpid();
    Port::condition = Port::Condition::kUp;
    Lock::forget();
    Extent::forget_all();
    unmap_guard_page();
    forget_thread_id();
    cm::forget();
    Tap::forget_own();
    forget_descriptors();
}

int Node::start() {
    // The child reads its parent's files, so they must not be changing.
    [[maybe_unused]] static const int once =
        pthread_atfork(lock_for_fork, unlock_after_fork, forget_parent);

    if (get())
        return 0;

    owner_ = getpid();
    Tap::open_own();
    std::unique_ptr<Node> node(new Node);
    if (const int error = node->join())
        return error;
    current_.store(node.release(), std::memory_order_release);
    return 0;
}

void Node::before_exit() {
    background_.retire_twin();
    if (const Tap* tap = Tap::own(); tap && !is_in_borrowed_memory())
        tap->await_collector();
}

bool Node::ring_doorbell(unsigned long doorbell, unsigned long qpn) {
    if (doorbell == WEFT_DOORBELL_PROGRESS) {
        background_.poll();
    } else if (doorbell == WEFT_DOORBELL_ARMED) {
        background_.stop_polling();
    } else {
        const Guard guard;
        Endpoint* endpoint = qpn <= WEFT_QPN_MASK ? scheduler_.endpoints.find(qpn) : nullptr;

        if (!endpoint || Port::condition == Port::Condition::kRemoved)
            return false;
        scheduler_.ring(doorbell == WEFT_DOORBELL_SEND ? endpoint->requester_half
                                                       : endpoint->responder_half);
    }
    return true;
}

bool Node::send(const cm::Route& route, std::span<const std::byte> mad) {
    if (scheduler_.injector.cuts(WEFT_GSI_QPN, route.remote)) {
        scheduler_.drop(WEFT_COUNT_INJECTED_FAULTS);
        return true;
    }
    if (route.node == kOtherHosts) {
        if (network_)
            network_->sender.send_mad(network_->attachment, path_of(route), mad);
        return network_.has_value();
    }
    if (const int error = links_.connect(route.node)) {
        if (error != ECONNREFUSED)
            warn_once("cannot reach another process: %s", std::strerror(error));
        return false;
    }
    if (Tap* tap = Tap::own())
        tap->mad_on_link(path_of(route), mad, id());
    links_.find(route.node)->send_mad(path_of(route), mad);
    return true;
}

void Node::leave_last_words(uint32_t id, const cm::Route& route, std::span<const std::byte> mad) {
    if (network_)
        network_->leave_last_words(id, path_of(route), mad);
}

}  // namespace weft::device
