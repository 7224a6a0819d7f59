// The parts of setup.c that the starter gives ready-made. No step asks for them.
#include "rdma/testing/device.hpp"
extern "C" {
#include "setup.h"
}

#include <filesystem>
#include <fstream>

TEST_CASE("a device, a port or a GID that is not there is named")
{
    require_rdma_device();
    port opened;
    char reason[REASON_SIZE];
    REQUIRE(port_open(&opened, {"nonesuch", ANY_PORT, ANY_GID}, reason) == -ENODEV);
    REQUIRE(mentions(reason, "named nonesuch"));
    REQUIRE(port_open(&opened, {nullptr, 200, ANY_GID}, reason) == -ENODEV);
    REQUIRE(mentions(reason, "no port 200"));
    REQUIRE(port_open(&opened, {nullptr, ANY_PORT, 250}, reason) < 0);
}

TEST_CASE("a link that is faster than NDR has the rate that sysfs gives")
{
    ibv_device device{};
    std::string pattern = std::filesystem::temp_directory_path() / "port-XXXXXX";
    pattern.copy(device.ibdev_path, sizeof device.ibdev_path - 1);
    REQUIRE(mkdtemp(device.ibdev_path));
    std::string folder = device.ibdev_path + std::string("/ports/1");
    std::filesystem::create_directories(folder);
    std::ofstream(folder + "/rate") << "800 Gb/sec (4X XDR)\n";
    ibv_context context{.device = &device};
    port xdr{};
    xdr.context = &context, xdr.number = 1;
    xdr.attributes.active_width = 2, xdr.attributes.active_speed = 128; // four lanes of NDR
    double said = port_rate(&xdr);
    std::filesystem::remove_all(device.ibdev_path);
    REQUIRE(said == 800);
    REQUIRE(port_rate(&xdr) == 400);
}
