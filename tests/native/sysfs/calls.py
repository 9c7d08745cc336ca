# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
"""Runs under "weft run", and calls each function of the C library that must find the device's files."""

import ctypes
import errno
import glob
import os
import socket
import stat
import unittest
from ctypes import POINTER, byref, c_char, c_char_p, c_int, c_long, c_size_t, c_uint8, c_uint16, c_void_p

DEVICE = b"/sys/class/infiniband/weft0"
REAL_DEVICE = b"/sys/devices/virtual/weft/devices/weft.0/infiniband/weft0"
NODE_TYPE = DEVICE + b"/node_type"
UVERBS = b"/dev/infiniband/uverbs0"
AT_FDCWD = -100
AT_EMPTY_PATH = 0x1000
NETLINK_RDMA = 20

libc = ctypes.CDLL(None, use_errno=True)


class Entry(ctypes.Structure):
    _fields_ = [("inode", c_long), ("offset", c_long), ("size", c_uint16), ("type", c_uint8),
                ("name", c_char * 256)]


class Matches(ctypes.Structure):
    _fields_ = [("count", c_size_t), ("paths", POINTER(c_char_p)), ("rest", c_void_p * 7)]


def call(name, *arguments, returns=c_int):
    function = libc[name]
    function.restype = returns
    return function(*arguments)


def handle(name, *arguments):
    return c_void_p(call(name, *arguments, returns=c_void_p))


def room():
    return ctypes.create_string_buffer(4096)


def read_all(fd):
    with os.fdopen(fd, "rb") as file:
        return file.read()


class Calls(unittest.TestCase):
    def setUp(self):
        self.directory = os.open(DEVICE, os.O_RDONLY | os.O_DIRECTORY)
        self.addCleanup(os.close, self.directory)

    def assert_fails(self, error, function, *arguments, **options):
        with self.assertRaises(OSError) as caught:
            function(*arguments, **options)
        self.assertEqual(caught.exception.errno, error)

    def test_open(self):
        for name in "open", "open64", "__open_2", "__open64_2":
            self.assertEqual(read_all(call(name, NODE_TYPE, 0)), b"1: CA\n", name)
        for name in "openat", "openat64", "__openat_2", "__openat64_2":
            self.assertEqual(read_all(call(name, self.directory, b"node_type", 0)), b"1: CA\n", name)

    def test_streams(self):
        for suffix in "", "64":
            stream = handle("fopen" + suffix, NODE_TYPE, b"re")
            self.assertEqual(call("fgets", room(), 99, stream, returns=c_char_p), b"1: CA\n")
            stream = handle("freopen" + suffix, DEVICE + b"/node_desc", b"r", stream)
            self.assertEqual(call("fgets", room(), 99, stream, returns=c_char_p), b"Weft\n")
            self.assertEqual(call("fclose", stream), 0)
            self.assertFalse(handle("fopen" + suffix, NODE_TYPE, b"w"))

    def test_refusals(self):
        self.assert_fails(errno.ENOENT, os.open, DEVICE + b"/" + b"x" * 5000, os.O_RDONLY)
        self.assert_fails(errno.ENOTDIR, os.open, NODE_TYPE + b"/", os.O_RDONLY)
        self.assert_fails(errno.ENOTDIR, os.listdir, NODE_TYPE)
        self.assert_fails(errno.ELOOP, os.open, DEVICE, os.O_NOFOLLOW)
        self.assert_fails(errno.EISDIR, os.open, DEVICE, os.O_WRONLY)
        self.assert_fails(errno.EACCES, os.open, NODE_TYPE, os.O_RDWR)
        self.assert_fails(errno.EEXIST, os.open, NODE_TYPE, os.O_CREAT | os.O_EXCL)
        self.assert_fails(errno.EINVAL, os.readlink, NODE_TYPE)
        self.assert_fails(errno.EOPNOTSUPP, os.chdir, DEVICE)
        self.assert_fails(errno.EPROTONOSUPPORT, socket.socket, socket.AF_NETLINK, socket.SOCK_RAW,
                          NETLINK_RDMA)
        with open("/etc/passwd") as file:
            self.assert_fails(errno.ENOTDIR, os.stat, "node_type", dir_fd=file.fileno())

    def test_null_pointers(self):
        for name, *arguments in (("open", None, 0), ("openat", self.directory, None, 0),
                                 ("stat", None, room()), ("stat", NODE_TYPE, None),
                                 ("fstat", self.directory, None), ("access", None, 0),
                                 ("statx", 0, None, 0, 0, None), ("readlink", None, room(), 9),
                                 ("readlink", DEVICE, None, 9)):
            self.assertEqual((call(name, *arguments), ctypes.get_errno()), (-1, errno.EFAULT), name)
        self.assertFalse(handle("fopen", None, b"r"))
        self.assertFalse(handle("realpath", None, None))

    def test_every_stat_agrees(self):
        def status(name, *before, after=()):
            buffer = room()
            self.assertEqual(call(name, *before, buffer, *after), 0, name)
            return buffer.raw

        directory, link = status("stat", REAL_DEVICE), status("lstat", DEVICE)
        self.assertNotEqual(directory, link)
        for form, *version in ("{}stat{}",), ("{}stat{}64",), ("__{}xstat{}", 1), ("__{}xstat{}64", 1):
            self.assertEqual(status(form.format("", ""), *version, DEVICE), directory)
            self.assertEqual(status(form.format("l", ""), *version, DEVICE), link)
            self.assertEqual(status(form.format("f", ""), *version, self.directory), directory)
            for path, flags in (b"ports/..", 0), (b"", AT_EMPTY_PATH):
                self.assertEqual(status(form.format("f", "at"), *version, self.directory, path,
                                        after=(flags,)), directory)
        self.assertEqual(status("statx", AT_FDCWD, DEVICE, 0, 0),
                         status("statx", self.directory, b"", AT_EMPTY_PATH, 0))

    def test_devices(self):
        for path, folder in ((UVERBS, "infiniband_verbs/uverbs0"),
                             (b"/dev/infiniband/rdma_cm", "misc/rdma_cm")):
            fd = os.open(path, os.O_RDWR)
            with open(f"/sys/class/{folder}/dev") as file:
                number = os.makedev(*map(int, file.read().split(":")))
            for status in os.stat(path), os.fstat(fd):
                self.assertTrue(stat.S_ISCHR(status.st_mode))
                self.assertEqual(status.st_rdev, number)
            os.close(fd)

    def test_stream_of_a_device_leaves_its_descriptor_free(self):
        for path in UVERBS, b"/dev/infiniband/rdma_cm":
            stream = handle("fopen", path, b"r+")
            fd = call("fileno", stream)
            self.assertEqual(os.fstat(fd), os.stat(path))
            self.assertEqual(call("fclose", stream), 0)
            self.assertEqual(os.open("/dev/zero", os.O_RDONLY), fd)
            self.assertEqual(os.read(fd, 2), b"\0\0")
            os.close(fd)

    def test_copy_of_uverbs(self):
        fd = os.open(UVERBS, os.O_RDWR)
        for copy in call("dup", fd), os.dup(fd):
            self.assertEqual(os.fstat(copy), os.stat(UVERBS))
            os.close(copy)
        os.close(fd)

    def test_access(self):
        for name in "access", "eaccess", "euidaccess":
            self.assertEqual(call(name, UVERBS, os.R_OK | os.W_OK), 0)
            self.assertEqual(call(name, NODE_TYPE, os.W_OK), -1)
        self.assertTrue(os.access("ports", os.X_OK, dir_fd=self.directory))
        for follow in True, False:
            self.assertEqual(os.listxattr(DEVICE, follow_symlinks=follow), [])
            self.assert_fails(errno.ENODATA, os.getxattr, DEVICE, "user.x", follow_symlinks=follow)

    def test_links(self):
        self.assertEqual(os.readlink("device", dir_fd=self.directory), "../../../weft.0")
        for name, *before in ("__readlink_chk", DEVICE), ("__readlinkat_chk", AT_FDCWD, DEVICE):
            buffer = room()
            self.assertEqual(call(name, *before, buffer, c_size_t(5), c_size_t(5)), 5)
            self.assertEqual(buffer.value, b"../..")
        for name, *after in (("realpath", None), ("realpath", room()), ("canonicalize_file_name",),
                             ("__realpath_chk", room(), c_size_t(4096))):
            self.assertEqual(call(name, DEVICE + b"//./ports/..", *after, returns=c_char_p), REAL_DEVICE)
        self.assertEqual(call("realpath", DEVICE + b"/subsystem/..", None, returns=c_char_p), b"/sys/class")

    def test_from_a_directory_of_the_host(self):
        root = os.open("/", os.O_RDONLY)
        self.assertEqual(read_all(os.open(NODE_TYPE[1:], os.O_RDONLY, dir_fd=root)), b"1: CA\n")
        self.assertTrue(os.path.samestat(os.stat("/".join([".."] * REAL_DEVICE.count(b"/")), dir_fd=self.directory), os.fstat(root)))
        os.close(root)

    def test_directory_streams(self):
        def names(function):
            return [entry.contents.name
                    for entry in iter(lambda: call(function, stream, returns=POINTER(Entry)) or None, None)]

        stream = handle("opendir", b"/dev/infiniband")
        self.assertEqual(names("readdir"), [b".", b"..", b"rdma_cm", b"uverbs0"])
        call("rewinddir", stream)
        for name, expected in ("readdir_r", b"."), ("readdir64_r", b".."):
            entry, result = Entry(), c_void_p()
            self.assertEqual(call(name, stream, byref(entry), byref(result)), 0)
            self.assertEqual((entry.name, result.value), (expected, ctypes.addressof(entry)))
        position = call("telldir", stream, returns=c_long)
        for _ in range(2):
            self.assertEqual(names("readdir64"), [b"rdma_cm", b"uverbs0"])
            call("seekdir", stream, c_long(position))
        fd = call("dirfd", stream)
        self.assertEqual(os.stat("uverbs0", dir_fd=fd), os.stat(UVERBS))
        self.assertEqual(call("closedir", stream), 0)
        self.assert_fails(errno.EBADF, os.fstat, fd)

    def test_scandir(self):
        ends_in_9 = ctypes.CFUNCTYPE(c_int, POINTER(Entry))(lambda entry: entry.contents.name.endswith(b"9"))
        for name, *where in (("scandir", DEVICE + b"/ports/1/gids"), ("scandir64", DEVICE + b"/ports/1/gids"),
                             ("scandirat", self.directory, b"ports/1/gids"),
                             ("scandirat64", self.directory, b"ports/1/gids")):
            entries = POINTER(POINTER(Entry))()
            count = call(name, *where, byref(entries), ends_in_9, libc.alphasort)
            self.assertEqual([entry.contents.name for entry in entries[:count]], [b"19", b"29", b"9"])

    def test_glob(self):
        for name in "glob", "glob64":
            matches = Matches()
            self.assertEqual(call(name, b"/sys/class/inf*/*/node_t?pe", 0, None, byref(matches)), 0)
            self.assertEqual(matches.paths[:matches.count], [NODE_TYPE])
            call("globfree", byref(matches))
        self.assertEqual(glob.glob(b"/sys/class/infiniband/*/node_type"), [NODE_TYPE])

    def test_walks_leak_no_descriptor(self):
        before = os.listdir("/proc/self/fd")
        walked = [entry[:3] for entry in os.fwalk(REAL_DEVICE)]
        self.assertEqual(walked, list(os.walk(REAL_DEVICE)))
        self.assertIn((REAL_DEVICE + b"/ports/1/pkeys", [], [b"0"]), walked)
        self.assertEqual(os.listdir("/proc/self/fd"), before)


unittest.main()
