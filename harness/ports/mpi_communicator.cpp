#include "harness/ports/mpi_communicator.h"

#define OMPI_SKIP_MPICXX
#include <mpi.h>

#include <climits>
#include <cstdlib>
#include <list>
#include <map>

#include "harness/base/errors.h"

namespace wireproof {
namespace {

class MpiCommunicator final : public Communicator {
 public:
  MpiCommunicator() {
    MPI_Init(nullptr, nullptr);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank_);
    MPI_Comm_size(MPI_COMM_WORLD, &size_);
  }
  MpiCommunicator(const MpiCommunicator&) = delete;
  MpiCommunicator& operator=(const MpiCommunicator&) = delete;

  /// Without MPI_Finalize, the launcher ends the others.
  ~MpiCommunicator() override {
    if (is_broken) return;
    for (auto& sending : sending_) MPI_Wait(&sending.request, MPI_STATUS_IGNORE);
    for (auto& entry : receiving_) MPI_Wait(&entry.second.request, MPI_STATUS_IGNORE);
    MPI_Finalize();
  }

  std::size_t size() const override { return size_; }
  std::size_t rank() const override { return rank_; }

  void send(std::size_t process, std::string message) override {
    if (message.size() > INT_MAX) throw TesterError("a message is too large for MPI");
    auto& sending = sending_.emplace_back(Transfer{std::move(message)});
    MPI_Isend(sending.bytes.data(), static_cast<int>(sending.bytes.size()), MPI_BYTE,
              static_cast<int>(process), 0, MPI_COMM_WORLD, &sending.request);
  }

  std::optional<std::string> receive(std::size_t process) override {
    sending_.remove_if(is_done);
    if (!receiving_.contains(process) && !begin_receiving(process)) return std::nullopt;
    if (!is_done(receiving_.at(process))) return std::nullopt;
    return std::move(receiving_.extract(process).mapped().bytes);
  }

 private:
  struct Transfer {
    std::string bytes;
    MPI_Request request = MPI_REQUEST_NULL;
  };

  static bool is_done(Transfer& transfer) {
    int flag = 0;
    MPI_Test(&transfer.request, &flag, MPI_STATUS_IGNORE);
    return flag != 0;
  }

  /// Returns whether a message has begun to arrive.
  bool begin_receiving(std::size_t process) {
    const auto source = static_cast<int>(process);
    int flag = 0;
    MPI_Status status{};
    // Open MPI reads its sockets only after a probe has found nothing.
    for (int probes = 0; probes < 2 && flag == 0; ++probes)
      MPI_Iprobe(source, 0, MPI_COMM_WORLD, &flag, &status);
    if (flag == 0) return false;
    int length = 0;
    MPI_Get_count(&status, MPI_BYTE, &length);
    auto& receiving = receiving_[process];
    receiving.bytes.resize(length);
    MPI_Irecv(receiving.bytes.data(), length, MPI_BYTE, source, 0, MPI_COMM_WORLD,
              &receiving.request);
    return true;
  }

  int rank_ = 0;
  int size_ = 1;
  std::list<Transfer> sending_;
  std::map<std::size_t, Transfer> receiving_;  ///< The key is the sender.
};

}  // namespace

bool is_one_of_several() {
  for (const auto* variable : {"OMPI_COMM_WORLD_SIZE", "PMI_SIZE", "SLURM_STEP_NUM_TASKS"}) {
    if (const char* count = std::getenv(variable)) return std::string_view(count) != "1";
  }
  return false;
}

std::unique_ptr<Communicator> join_mpi_world() { return std::make_unique<MpiCommunicator>(); }

}  // namespace wireproof
